package e2e

import (
	"testing"
)

// redis waits for an answer to a command. The last +OK answers QUIT.
func (c *cluster) redis(t testing.TB, pod, command, want string) {
	t.Helper()
	c.awaitScript(t, pod, "(printf '"+command+"\\r\\nQUIT\\r\\n') | nc 127.0.0.1 6379", want+"\r\n+OK")
}

func TestBehaviourOfAStatefulSetWithVolumes(t *testing.T) {
	everywhere(t, func(t *testing.T, c *cluster) {
		c.apply(t, `
			{apiVersion: v1, kind: Service, metadata: {name: redis}, spec: {clusterIP: None, selector: {app: redis}}}
			---
			apiVersion: apps/v1
			kind: StatefulSet
			metadata: {name: redis}
			spec:
			  replicas: 2
			  serviceName: redis
			  selector: {matchLabels: {app: redis}}
			  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
			  template:
			    metadata: {labels: {app: redis}}
			    spec:
			      securityContext: {fsGroup: 1000}
			      volumes:
			      - {name: scratch, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce],
			          resources: {requests: {storage: 1Mi}}}}}}
			      containers:
			      - name: redis
			        image: `+appsImage(t)+`
			        resources: {requests: {cpu: 10m}}
			        volumeMounts: [{name: data, mountPath: /data}, {name: scratch, mountPath: /scratch}]
			        command:
			        - sh
			        - -c
			        - |
			          [ $(hostname) = redis-0 ] || primary="--replicaof redis-0.redis 6379"
			          exec redis-server --dir /data --appendonly yes --protected-mode no --repl-diskless-sync-delay 0 $primary`)
		c.awaitReady(t, "redis-1")
		c.redis(t, "redis-0", "SET colour green", "+OK")
		c.redis(t, "redis-1", "GET colour", "$5\r\ngreen")
		name := "redis-1.redis." + c.Namespace + ".svc." + c.domain
		c.awaitScript(t, "redis-1", "touch /scratch/old; hostname -f; nslookup -type=a $(hostname -f) | grep -c Name", name+"\n1")

		claim := "persistentvolumeclaim/data-redis-0"
		c.AwaitField(t, claim, "{.status.phase} {.spec.storageClassName}", "Bound standard")
		volume := "persistentvolume/" + c.Get(t, claim, "{.spec.volumeName}")
		c.AwaitField(t, volume, "{.status.phase} {.spec.claimRef.namespace}", "Bound "+c.Namespace)
		c.Kubectl(t, "delete", "pod", "redis-0", "redis-1")
		c.awaitReady(t, "redis-1")
		c.redis(t, "redis-0", "GET colour", "$5\r\ngreen")
		equal(t, "the ephemeral volume after a restart", c.sh(t, "redis-1", "ls /scratch"), "")

		if box != nil { // kind's class cannot resize.
			c.Patch(t, claim, `{"spec": {"resources": {"requests": {"storage": "2Gi"}}}}`)
			c.AwaitField(t, claim, "{.status.capacity.storage}", "2Gi")
			c.AwaitField(t, volume, "{.spec.capacity.storage}", "2Gi")
		}
		c.apply(t, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: late}, "+
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}")
		c.AwaitEvent(t, "persistentvolumeclaim/late", "WaitForFirstConsumer")
		retained := c.Get(t, "persistentvolumeclaim/data-redis-1", "{.spec.volumeName}")
		c.Patch(t, "persistentvolume/"+retained, "spec: {persistentVolumeReclaimPolicy: Retain}")
		c.sh(t, "redis-1", "echo kept > /data/note")
		c.Kubectl(t, "delete", "statefulset/redis", claim, "persistentvolumeclaim/data-redis-1")
		c.AwaitGone(t, volume)

		c.AwaitField(t, "persistentvolume/"+retained, "{.status.phase}", "Released")
		// Without any claimRef, another test's claim could take it on the host.
		c.Patch(t, "persistentvolume/"+retained, "spec: {claimRef: {name: heir, uid: null, resourceVersion: null}}")
		read := func(name, spec string) {
			t.Helper()
			c.apply(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: `+name+`},
				  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, `+spec+`}}
				---
				{apiVersion: v1, kind: Pod, metadata: {name: `+name+`}, spec: {restartPolicy: Never,
				  volumes: [{name: v, persistentVolumeClaim: {claimName: `+name+`}}],
				  containers: [{name: c, image: BUSYBOX, command: [cat, /v/note], volumeMounts: [{name: v, mountPath: /v}]}]}}`)
			c.AwaitOutput(t, "kept", "logs", name)
		}
		read("heir", "volumeName: "+retained)
		c.Patch(t, "persistentvolume/"+retained, "spec: {persistentVolumeReclaimPolicy: Delete}")
		if box != nil { // kind's class cannot clone.
			read("clone", "dataSource: {kind: PersistentVolumeClaim, name: heir}")
		}
	})
}

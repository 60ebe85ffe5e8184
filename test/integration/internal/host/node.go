package host

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const nodeName, provisioner = "node", "nestling.test/folders"

var nodeLabels = map[string]string{corev1.LabelHostname: nodeName, corev1.LabelOSStable: "linux"}

func (h *Host) startNode(ctx context.Context) (err error) {
	logs := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, filepath.Join(h.dir, r.URL.Path))
	}))
	context.AfterFunc(ctx, logs.Close)
	logsPort := int32(logs.Listener.Addr().(*net.TCPAddr).Port)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName, Labels: nodeLabels}, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: logsPort}},
		Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}
	asDefault := map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	class := &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: "standard", Annotations: asDefault},
		Provisioner: provisioner,
	}
	h.cache, err = cache.New(h.config, cache.Options{Scheme: h.Scheme()})
	if err := errors.Join(err, h.Create(ctx, node), h.Create(ctx, class)); err != nil {
		return err
	}
	h.running.Go(func() { _ = h.cache.Start(ctx) })
	h.cache.WaitForCacheSync(ctx)
	h.network.objects.Store(new(client.Reader(h.cache)))
	return errors.Join(follow(h, &corev1.Pod{}, h.runPod), follow(h, &corev1.PersistentVolumeClaim{}, h.provision))
}

// follow calls tend for each new object of a kind, with a context that ends when the object is deleted.
func follow[T client.Object](h *Host, kind T, tend func(context.Context, T)) error {
	informer, err := h.cache.GetInformer(h.lifetime, kind)
	if err != nil {
		return err
	}
	var ends sync.Map
	end := func(item any) {
		if stop, found := ends.LoadAndDelete(item.(T).GetUID()); found {
			stop.(context.CancelFunc)()
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(item any) {
			ctx, stop := context.WithCancel(h.lifetime)
			ends.Store(item.(T).GetUID(), stop)
			h.running.Go(func() { tend(ctx, item.(T).DeepCopyObject().(T)) })
		},
		UpdateFunc: func(_, item any) {
			if pod, isPod := item.(*corev1.Pod); isPod && pod.DeletionTimestamp != nil {
				end(item)
			}
		},
		DeleteFunc: end,
	})
	return err
}

// provision gives a claim a folder, unless it names its volume. The host's controller manager binds the two.
func (h *Host) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) {
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(claim.Spec.VolumeName, "pvc-"+string(claim.UID))}}
	volume.Spec = corev1.PersistentVolumeSpec{
		Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: *claim.Spec.StorageClassName,
		ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
		PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: h.folderOf(volume.Name)}},
	}
	volume.Annotations = map[string]string{storagehelpers.AnnDynamicallyProvisioned: provisioner}
	_ = retry(ctx, func() error {
		if claim.Spec.VolumeName != "" {
			return nil
		}
		var class storagev1.StorageClass
		if err := h.Get(ctx, client.ObjectKey{Name: volume.Spec.StorageClassName}, &class); err != nil {
			return err
		}
		volume.Spec.PersistentVolumeReclaimPolicy = *class.ReclaimPolicy
		return errors.Join(os.MkdirAll(h.folderOf(volume.Name), 0o700), client.IgnoreAlreadyExists(h.Create(ctx, volume.DeepCopy())))
	})
	<-ctx.Done()
	_ = retry(h.lifetime, func() error { return client.IgnoreNotFound(h.reclaim(volume, claim)) })
}

// reclaim removes a deleted claim's folder, unless its volume is to be retained or has another claim by now.
func (h *Host) reclaim(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) error {
	err := h.Get(h.lifetime, client.ObjectKeyFromObject(volume), volume)
	isRetained := volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete
	if err != nil || isRetained || volume.Spec.ClaimRef.UID != claim.UID {
		return err
	}
	return errors.Join(os.RemoveAll(h.folderOf(volume.Name)), h.Delete(h.lifetime, volume))
}

func (h *Host) folderOf(volume string) string { return filepath.Join(h.dir, "volumes", volume) }

// retry returns nil once attempt has, or its last error when the context ends.
func retry(ctx context.Context, attempt func() error) (last error) {
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	})
	return errors.Join(last, err)
}

apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
resolvConf: ${STATE}/resolv.conf
volumePluginDir: /var/lib/flex
maxPods: 500
cgroupDriver: cgroupfs
cgroupsPerQOS: true
enforceNodeAllocatable: []
failSwapOn: false
failCgroupV1: false
# Root in a container may neither lower its OOM score nor raise its limits.
oomScoreAdj: 0
maxOpenFiles: 4096
featureGates: {KubeletInUserNamespace: true}
# The disk is the user's, and an image that was loaded cannot be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi, nodefs.available: 0%, imagefs.available: 0%, nodefs.inodesFree: 0%, imagefs.inodesFree: 0%}

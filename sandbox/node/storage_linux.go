package node

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/component-helpers/storage/volume"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	provisioner = "nestling.example/sandbox"
	volumesDir  = "/var/lib/volumes"
)

// runControllers does for the node what a cloud does for a real one.
func runControllers(config *rest.Config, self Node) error {
	manager, err := ctrl.NewManager(config, ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	host := manager.GetClient()
	controllerFor := func(kind client.Object) *ctrl.Builder { return ctrl.NewControllerManagedBy(manager).For(kind) }
	if err := errors.Join(
		controllerFor(&corev1.PersistentVolumeClaim{}).Complete(reconcile.AsReconciler(host, claims{host, self})),
		controllerFor(&corev1.PersistentVolume{}).Complete(reconcile.AsReconciler(host, volumes{host, self})),
	); err != nil {
		return err
	}
	if self == First {
		if err := controllerFor(&corev1.Service{}).Complete(reconcile.AsReconciler(host, balancers{host})); err != nil {
			return err
		}
	}
	return manager.Start(context.Background())
}

// claims gives each claim of this node a folder. Ready-made provisioners start a helper pod for that, which takes seconds.
type claims struct {
	host client.Client
	self Node
}

func (c claims) Reconcile(ctx context.Context, claim *corev1.PersistentVolumeClaim) (ctrl.Result, error) {
	isMine := cmp.Or(claim.Annotations[volume.AnnSelectedNode], First.Name) == c.self.Name
	if claim.Annotations[volume.AnnStorageProvisioner] != provisioner || !isMine || claim.DeletionTimestamp != nil {
		return ctrl.Result{}, nil
	}
	if claim.Spec.VolumeName != "" {
		return ctrl.Result{}, c.grow(ctx, claim)
	}
	var class storagev1.StorageClass
	if err := c.host.Get(ctx, client.ObjectKey{Name: volume.GetPersistentVolumeClaimClass(claim)}, &class); err != nil {
		return ctrl.Result{}, err
	}
	name := "pvc-" + string(claim.UID)
	dir := filepath.Join(volumesDir, name)
	// Like a new disk, it is root's alone until a pod's fsGroup opens it.
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return ctrl.Result{}, err
	}
	if err := c.fill(ctx, dir, claim); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, client.IgnoreAlreadyExists(c.host.Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{
			volume.AnnDynamicallyProvisioned: provisioner, volume.AnnSelectedNode: c.self.Name,
		}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes,
			StorageClassName: class.Name, PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: dir}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{
					{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{c.self.Name}},
				},
			}}}},
		},
	}))
}

// fill copies the folder of the claim that a new one clones, which must be on the same node.
func (c claims) fill(ctx context.Context, dir string, claim *corev1.PersistentVolumeClaim) error {
	from := claim.Spec.DataSourceRef
	if from == nil {
		return nil
	}
	var original corev1.PersistentVolumeClaim
	err := c.host.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: from.Name}, &original)
	if err != nil || from.Kind != "PersistentVolumeClaim" || original.Spec.VolumeName == "" {
		return errors.Join(err, errors.New("only a bound claim can be a data source"))
	}
	err = os.CopyFS(dir, os.DirFS(filepath.Join(volumesDir, original.Spec.VolumeName)))
	if errors.Is(err, fs.ErrExist) {
		return nil // An earlier pass has made the copy.
	}
	return err
}

// grow has only the figures to change, since a folder has no size.
func (c claims) grow(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	wanted := claim.Spec.Resources.Requests
	if claim.Status.Phase != corev1.ClaimBound || wanted.Storage().Cmp(*claim.Status.Capacity.Storage()) <= 0 {
		return nil
	}
	var grown corev1.PersistentVolume
	if err := c.host.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, &grown); err != nil {
		return err
	}
	grown.Spec.Capacity, claim.Status.Capacity = wanted, wanted
	if err := c.host.Update(ctx, &grown); err != nil {
		return err
	}
	return c.host.Status().Update(ctx, claim)
}

// volumes removes the folders that are no longer claimed.
type volumes struct {
	host client.Client
	self Node
}

func (v volumes) Reconcile(ctx context.Context, released *corev1.PersistentVolume) (ctrl.Result, error) {
	isMine := released.Annotations[volume.AnnDynamicallyProvisioned] == provisioner &&
		released.Annotations[volume.AnnSelectedNode] == v.self.Name
	isDue := released.Status.Phase == corev1.VolumeReleased &&
		released.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
	if !isMine || !isDue {
		return ctrl.Result{}, nil
	}
	if err := os.RemoveAll(filepath.Join(volumesDir, released.Name)); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, client.IgnoreNotFound(v.host.Delete(ctx, released))
}

package integration

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	teamsFinalizer, operatorsFinalizer = "team.test/keep", "keeper.test/cleanup"

	createStore, editStore, holdStore, releaseStore = "create", "edit", "add a finalizer", "remove the finalizer"
	// The other steps are deletions with these policies.
	inBackground, inForeground, orphaning = "Background", "Foreground", "Orphan"
)

// storeUser has one Store, which the operator sees in a namespace of the host.
type storeUser struct {
	cluster
	operator cluster
	name     string
}

// storeView is what a user sees of a Store, and what is left of its data.
type storeView struct {
	Exists, IsDeleted, IsHeld bool
	// OperatorsSize is the size in the object that the operator has.
	Size, OperatorsSize, StatusSize int64
	// Data is the size that the Store had when its data was made.
	Data        string
	DataIsOwned bool
}

// testAgainstTheHostsOwnObject does the same to a Store of the host's and to one of the tenant's.
func testAgainstTheHostsOwnObject(dev nested) {
	plain := dev.home.newNamespace(unique("plain"))
	var scripts [][]string
	for _, policy := range []string{inBackground, inForeground, orphaning} {
		scripts = append(scripts, []string{createStore, policy, createStore, holdStore, policy, editStore, releaseStore})
	}
	// These run one after another, on one tenant.
	for seed := *firstSeed; seed < *firstSeed+min(*sequences, 50); seed++ {
		scripts = append(scripts, randomStoreSteps(rand.New(rand.NewPCG(uint64(seed), 0))))
	}
	for i, steps := range scripts {
		name := fmt.Sprint("sequence-", i)
		oracle, team := storeUser{plain, plain, name}, storeUser{dev.cluster, dev.onHost(), name}
		for done, step := range steps {
			oracle.do(step, int64(done+1))
			team.do(step, int64(done+1))
			dev.Eventually(func(g gomega.Gomega) {
				want, got := oracle.settledView(g), team.settledView(g)
				// While the team's finalizer holds a Store, the host's operator and garbage collector have not heard of its deletion.
				if want.IsDeleted {
					g.Expect(got.Data).NotTo(gomega.BeEmpty())
					got.StatusSize, got.Data, got.DataIsOwned = want.StatusSize, want.Data, want.DataIsOwned
				}
				g.Expect(got).To(gomega.Equal(want))
			}).Should(gomega.Succeed(), "after the steps %q", steps[:done+1])
		}
	}
}

func randomStoreSteps(random *rand.Rand) (steps []string) {
	var exists, isHeld, isDeleted, isEmptied bool
	for range stepsInSequence {
		choices := []string{editStore, inBackground, inForeground, orphaning, holdStore, holdStore}
		switch {
		case !exists:
			choices = []string{createStore}
		case isEmptied: // On the host nothing would be left to orphan, while the tenant's data has waited for the finalizer.
			choices = []string{editStore, inBackground, releaseStore}
		case isHeld:
			choices = []string{editStore, inBackground, inForeground, orphaning, releaseStore}
		}
		step := choices[random.IntN(len(choices))]
		steps = append(steps, step)
		isHeld = step == holdStore || isHeld && step != releaseStore
		isDeleted = isDeleted || slices.Contains([]string{inBackground, inForeground, orphaning}, step)
		exists = isHeld || !isDeleted
		isDeleted, isEmptied = isDeleted && exists, (isEmptied || step == inForeground) && exists
	}
	if isHeld {
		steps = append(steps, releaseStore)
	}
	// The operator works only during a sequence, so a Store that stayed would hold its namespace for good.
	if exists && !isDeleted {
		steps = append(steps, inBackground)
	}
	return steps
}

func (c cluster) readStore(name string) (*unstructured.Unstructured, error) {
	store := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "keeper.test/v1", "kind": "Store"}}
	if err := c.api.Get(c.t.Context(), client.ObjectKey{Namespace: c.namespace, Name: name}, store); err != nil {
		return nil, err
	}
	return store, nil
}

func sizeIn(store *unstructured.Unstructured, part string) int64 {
	size, _, _ := unstructured.NestedInt64(store.Object, part, "size")
	return size
}

func (u storeUser) do(step string, size int64) {
	if step == createStore {
		u.apply("%s", storeNamed(u.name, fmt.Sprint("size: ", size)))
		return
	}
	u.Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		store, err := u.readStore(u.name)
		if err != nil {
			return err
		}
		switch step {
		case editStore:
			store.Object["spec"] = map[string]any{"size": size}
		case holdStore:
			controllerutil.AddFinalizer(store, teamsFinalizer)
		case releaseStore:
			controllerutil.RemoveFinalizer(store, teamsFinalizer)
		default:
			return u.api.Delete(u.t.Context(), store, client.PropagationPolicy(step))
		}
		return u.api.Update(u.t.Context(), store)
	})).To(gomega.Succeed(), step)
}

// settledView lets the operator work once, and fails while a controller has something left to do.
func (u storeUser) settledView(g gomega.Gomega) (view storeView) {
	ctx := u.t.Context()
	served, err := u.operator.readStore(u.name)
	g.Expect(client.IgnoreNotFound(err)).To(gomega.Succeed())
	if served != nil {
		view.OperatorsSize = sizeIn(served, "spec")
		g.Expect(operate(ctx, served)).To(gomega.Succeed())
	}
	data := &corev1.ConfigMap{}
	err = host.Get(ctx, client.ObjectKey{Namespace: u.operator.namespace, Name: u.name}, data)
	g.Expect(client.IgnoreNotFound(err)).To(gomega.Succeed())
	view.Data, view.DataIsOwned = data.Data["size"], len(data.OwnerReferences) > 0
	store, err := u.readStore(u.name)
	if apierrors.IsNotFound(err) {
		g.Expect(view.DataIsOwned).To(gomega.BeFalse(), "the data of a Store that is gone has an owner")
		return view
	}
	g.Expect(err).NotTo(gomega.HaveOccurred())
	view.Exists, view.IsDeleted = true, store.GetDeletionTimestamp() != nil
	view.IsHeld = controllerutil.ContainsFinalizer(store, teamsFinalizer)
	view.Size, view.StatusSize = sizeIn(store, "spec"), sizeIn(store, "status")
	if view.IsDeleted {
		g.Expect(view.IsHeld).To(gomega.BeTrue(), "the deletion is under way")
		g.Expect(store.GetFinalizers()).NotTo(gomega.ContainElement(gomega.BeElementOf("orphan", "foregroundDeletion")))
	} else {
		g.Expect(view.StatusSize).To(gomega.Equal(view.Size))
	}
	return view
}

// operate keeps a Store's data in a ConfigMap that the Store owns, and adopts one that is there.
func operate(ctx context.Context, store *unstructured.Unstructured) error {
	if store.GetDeletionTimestamp() != nil {
		if controllerutil.RemoveFinalizer(store, operatorsFinalizer) {
			return host.Update(ctx, store)
		}
		return nil
	}
	if controllerutil.AddFinalizer(store, operatorsFinalizer) {
		return host.Update(ctx, store)
	}
	data := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: store.GetNamespace(), Name: store.GetName()}}
	_, err := controllerutil.CreateOrUpdate(ctx, host, data, func() error {
		// Kubernetes' controllers look again too, or they could adopt what the garbage collector has just orphaned.
		current := store.DeepCopy()
		if err := host.Get(ctx, client.ObjectKeyFromObject(store), current); err != nil || current.GetDeletionTimestamp() != nil {
			return errors.Join(err, errors.New("the Store has been deleted since it was read"))
		}
		if data.Data == nil {
			data.Data = map[string]string{"size": fmt.Sprint(sizeIn(store, "spec"))}
		}
		return controllerutil.SetControllerReference(store, data, host.Scheme())
	})
	if err != nil || sizeIn(store, "status") == sizeIn(store, "spec") {
		return err
	}
	store.Object["status"] = map[string]any{"size": sizeIn(store, "spec")}
	return host.Status().Update(ctx, store)
}

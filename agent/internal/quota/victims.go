package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"
)

// Victims returns the candidates that must go for all the wanted objects to fit, and whether that would be enough.
// It spares the later candidates where it can.
func (m *Meter) Victims(wanted map[Item]corev1.ResourceList, candidates []Item) (victims []Item, enough bool) {
	m.recounting.RLock()
	defer m.recounting.RUnlock()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var growth corev1.ResourceList
	for id, usage := range wanted {
		growth = quotav1.Add(growth, m.growth(id, usage))
	}
	total := m.totalWith(growth)
	fits := func(total corev1.ResourceList) bool {
		fits, _ := quotav1.LessThanOrEqual(total, m.hard)
		return fits
	}
	chosen := sets.New[Item]()
	for _, candidate := range candidates {
		if _, counts := m.charges[candidate]; counts && !chosen.Has(candidate) && !fits(total) {
			chosen.Insert(candidate)
			victims, total = append(victims, candidate), quotav1.Subtract(total, m.charges[candidate].amount())
		}
	}
	if !fits(total) {
		return nil, false
	}
	for i, victim := range slices.Backward(victims) {
		if spared := quotav1.Add(total, m.charges[victim].amount()); fits(spared) {
			victims, total = slices.Delete(victims, i, i+1), spared
		}
	}
	return victims, true
}

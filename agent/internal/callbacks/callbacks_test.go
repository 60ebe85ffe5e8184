package callbacks

import (
	"slices"
	"testing"
)

func TestAListenerMayLeaveDuringALoop(t *testing.T) {
	var list List[string]
	leave := list.Add("twin")
	list.Add("other")
	list.Add("twin")
	var seen []string
	for item := range list.All() {
		leave()
		seen = append(seen, item)
	}
	if left := slices.Collect(list.All()); len(seen) != 3 || !slices.Equal(left, []string{"other", "twin"}) {
		t.Errorf("the loop saw %v, and %v are left", seen, left)
	}
}

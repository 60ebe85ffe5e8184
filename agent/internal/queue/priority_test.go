package queue

import (
	"strings"
	"testing"
)

func TestUrgentKeysGoFirstAndStarveNone(t *testing.T) {
	urgent := "ABCDE"
	q := new(Group).NewWithPriority("", 0, nil, func(name Key) bool { return strings.Contains(urgent, name.Name) })
	defer q.ShutDown()
	for _, name := range "wxyzABCDE" {
		q.Add(Key{Name: string(name)})
	}
	urgent += "y"
	q.Add(Key{Name: "y"})
	var order string
	for q.Len() > 0 {
		name, _ := q.Get()
		q.Done(name)
		order += name.Name
	}
	if want := "ABCwDEyxz"; order != want {
		t.Errorf("got %s, want %s", order, want)
	}
}

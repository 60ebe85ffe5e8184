package queue

// Of this many keys in a row, one is a routine one, so that no flood of urgent ones holds those up for good.
const routineShare = 4

// byUrgency hands out the urgent keys first. It never keeps a worker idle.
type byUrgency struct {
	isUrgent        func(Key) bool
	urgent, routine []Key
	// waiting has each key once. One that has become urgent is in both lists, and is passed over the second time.
	waiting map[Key]bool
	popped  int
}

func (q *byUrgency) Len() int { return len(q.waiting) }

func (q *byUrgency) Push(name Key) {
	q.waiting[name] = q.isUrgent(name)
	if q.waiting[name] {
		q.urgent = append(q.urgent, name)
	} else {
		q.routine = append(q.routine, name)
	}
}

func (q *byUrgency) Touch(name Key) {
	if !q.waiting[name] && q.isUrgent(name) {
		q.waiting[name], q.urgent = true, append(q.urgent, name)
	}
}

func (q *byUrgency) Pop() Key {
	q.popped++
	for {
		from := &q.urgent
		if len(q.urgent) == 0 || len(q.routine) > 0 && q.popped%routineShare == 0 {
			from = &q.routine
		}
		name := (*from)[0]
		*from = (*from)[1:]
		if _, waits := q.waiting[name]; waits {
			delete(q.waiting, name)
			return name
		}
	}
}

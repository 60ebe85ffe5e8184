package mirror

// state is what is known of one name.
type state struct {
	// isKnown is false until the agent has read what the host offers.
	isKnown, isOffered bool
	// exists is set if the tenant has an object of the name, and isMirror if the agent has made that.
	exists, isMirror bool
}

type action int

const (
	leave action = iota
	create
	update
	remove
	reportNameTaken
)

func decide(s state) action {
	switch {
	case s.isOffered && !s.exists:
		return create
	case s.isOffered && s.isMirror:
		return update
	case s.isOffered:
		return reportNameTaken
	case s.isKnown && s.isMirror:
		return remove
	}
	return leave
}

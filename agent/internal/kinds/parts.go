package kinds

import (
	"context"
	"slices"
	"sync"

	"nestling.example/nestling/agent/internal/queue"
)

// Part is a piece of the agent that runs only under some limits, such as the sync of one published kind.
type Part struct {
	// ID changes with each limit that the part reads only at its start.
	ID string
	// Start sets up the part's kinds and queues, with a Shared of its own. It returns what else to run until the part stops.
	Start func(*Shared) (run func(context.Context))
}

// Parts are those that are running. Its methods are for one goroutine at a time.
type Parts struct {
	shared *Shared
	stops  map[string]func()
}

// NewParts returns an empty set.
func NewParts(shared *Shared) *Parts { return &Parts{shared, map[string]func(){}} }

// StopAllBut stops the other parts, and waits until they have ended.
func (p *Parts) StopAllBut(wanted []Part) {
	for id, stop := range p.stops {
		if !slices.ContainsFunc(wanted, func(part Part) bool { return part.ID == id }) {
			stop()
			delete(p.stops, id)
		}
	}
}

// Start starts those of the parts that are not running.
func (p *Parts) Start(ctx context.Context, wanted []Part) {
	for _, part := range wanted {
		if p.stops[part.ID] == nil {
			p.stops[part.ID] = p.start(ctx, part)
		}
	}
}

func (p *Parts) start(ctx context.Context, part Part) (stop func()) {
	whole := p.shared
	own := &Shared{
		ID: whole.ID, Settings: whole.Settings, Clock: whole.Clock, TenantClient: whole.TenantClient, HostNamespaces: whole.HostNamespaces,
		Meter: whole.Meter, Recorder: whole.Recorder, Queues: &queue.Group{}, whole: whole,
	}
	own.Queues.Open()
	run := part.Start(own)
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	running.Go(func() {
		// The quota must know of the copies that the host has, before the part makes more.
		own.Queues.Run(ctx, func() {
			for _, fill := range own.fills {
				fill(ctx)
			}
		})
	})
	return func() {
		cancel()
		running.Wait()
		for _, cleanUp := range own.cleanUps {
			cleanUp()
		}
	}
}

// OnStop has a function called when the part stops. A part removes in this way the callbacks that it gives to what outlasts it.
func (s *Shared) OnStop(cleanUp func()) { s.cleanUps = append(s.cleanUps, cleanUp) }

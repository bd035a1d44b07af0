package top

import (
	"context"
	"slices"

	"kafka/internal/events"
)

// latestEvents is how many a frame has.
const latestEvents = 5

// renewEvents reads on in the timeline. The first reading takes all of it, and so no frame waits for one.
func (w *Watcher) renewEvents(ctx context.Context) {
	known := w.latestEvents()
	if w.Events == nil || w.events.pending != nil {
		return
	}
	w.events.start(func() *[]events.Event {
		fresh, _ := w.Events.Next(ctx) // a note of the frame tells when the topic cannot be read
		all := slices.Concat(known, fresh)
		return new(slices.Clone(all[max(len(all)-latestEvents, 0):]))
	})
}

func (w *Watcher) latestEvents() []events.Event {
	if latest := w.events.result(); latest != nil {
		return append([]events.Event{}, *latest...)
	}
	return []events.Event{}
}

package integration

import (
	"net"
	"sync"
	"time"
)

// countingProxy stands before each broker, and sees the requests of any client alike.
type countingProxy struct {
	requests requestLog

	mu      sync.Mutex
	pending int
	since   time.Time // when pending left zero
	waited  time.Duration
}

// relay passes one connection on to a broker. Every request of an admin tool gets an answer.
func (p *countingProxy) relay(client net.Conn, address string) {
	broker, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = broker.Close() }()
	for {
		// A broker takes a connection's requests one at a time, too.
		frame, err := readFrame(client)
		if err != nil {
			return
		}
		p.addPending(1)
		if _, err = broker.Write(frame); err == nil {
			request, _, body := openRequest(frame)
			p.requests.add(request, body)
			frame, err = readFrame(broker)
		}
		p.addPending(-1)
		if err != nil {
			return
		}
		_, _ = client.Write(frame) // the next read tells
	}
}

func (p *countingProxy) addPending(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pending > 0 {
		p.waited += time.Since(p.since)
	}
	p.pending, p.since = p.pending+n, time.Now()
}

// take returns the requests since the last call, and for how long any was with a broker.
func (p *countingProxy) take() (counts requestCounts, waited time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	waited, p.waited = p.waited, 0
	return p.requests.take(), waited
}

package integration

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// serveLoopback hands each connection to serve, until the test ends.
func serveLoopback(t testing.TB, serve func(net.Conn)) *net.TCPAddr {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				serve(conn)
				_ = conn.Close()
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr)
}

// readFrame returns one request or answer, with the length that leads it.
func readFrame(conn net.Conn) ([]byte, error) {
	var length [4]byte
	if _, err := io.ReadFull(conn, length[:]); err != nil {
		return nil, err
	}
	frame := make([]byte, 4+binary.BigEndian.Uint32(length[:]))
	copy(frame, length[:])
	_, err := io.ReadFull(conn, frame[4:])
	return frame, err
}

// openRequest reads a frame's header, and returns an empty request of its kind and version.
func openRequest(frame []byte) (request kmsg.Request, correlation int32, body []byte) {
	reader := kbin.Reader{Src: frame[4:]}
	request = kmsg.RequestForKey(reader.Int16())
	request.SetVersion(reader.Int16())
	correlation = reader.Int32()
	reader.NullableString() // the client's id
	if request.IsFlexible() {
		kmsg.SkipTags(&reader)
	}
	return request, correlation, reader.Src
}

// Clients send these two to get and stay connected, so their number depends on timing.
const (
	handshakeRequest = "ApiVersions"
	rosterRequest    = "Metadata of no topic"
)

// requestCounts is by kind: the protocol's name for the request, or rosterRequest.
type requestCounts map[string]int

func (counts requestCounts) total() (sum int) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

// work leaves out the requests that only serve to connect.
func (counts requestCounts) work() requestCounts {
	work := maps.Clone(counts)
	delete(work, handshakeRequest)
	delete(work, rosterRequest)
	return work
}

// requestLog counts what a cluster is asked.
type requestLog struct {
	mu     sync.Mutex
	counts requestCounts
}

func (l *requestLog) add(request kmsg.Request, body []byte) {
	kind := kmsg.NameForKey(request.Key())
	if metadata, ok := request.(*kmsg.MetadataRequest); ok && metadata.ReadFrom(body) == nil &&
		metadata.Topics != nil && len(metadata.Topics) == 0 {
		kind = rosterRequest
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts == nil {
		l.counts = requestCounts{}
	}
	l.counts[kind]++
}

func (l *requestLog) count(kind string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts[kind]
}

// take returns the counts since the last call.
func (l *requestLog) take() (counts requestCounts) {
	l.mu.Lock()
	defer l.mu.Unlock()
	counts, l.counts = l.counts, nil
	return counts
}

// fakeQuestion is what an answer depends on, while the fake does not change.
type fakeQuestion struct {
	broker       int32
	key, version int16
	body         string
}

func (f *fakeCluster) serve(broker int32, conn net.Conn) {
	for {
		frame, err := readFrame(conn)
		if err != nil || f.unplugged.Load() {
			return
		}
		request, correlation, body := openRequest(frame)
		f.requests.add(request, body)
		if request.Key() == kmsg.DescribeLogDirs.Int16() {
			f.mu.Lock()
			delay := f.faults.slowLogDirs
			f.mu.Unlock()
			time.Sleep(delay)
		}
		answer := f.encodedAnswer(broker, request, body)
		if answer == nil {
			continue
		}
		header := kbin.AppendInt32(kbin.AppendInt32(nil, int32(4+len(answer))), correlation)
		if _, err := (&net.Buffers{header, answer}).WriteTo(conn); err != nil {
			return
		}
	}
}

// encodedAnswer returns what follows the correlation id, or nil for a broker that hangs.
func (f *fakeCluster) encodedAnswer(broker int32, request kmsg.Request, body []byte) []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	if broker == f.faults.hung {
		return nil
	}
	question := fakeQuestion{broker, request.Key(), request.GetVersion(), string(body)}
	if answer, known := f.answers[question]; known {
		return answer
	}
	if err := request.ReadFrom(body); err != nil {
		panic(fmt.Sprintf("the fake cannot read a %T: %v", request, err))
	}
	response := request.ResponseKind()
	changed := f.answer(broker, request, response)
	if election, ok := request.(*kmsg.ElectLeadersRequest); ok && f.faults.holdsElections {
		time.Sleep(time.Duration(election.TimeoutMillis+200) * time.Millisecond)
	}
	if f.faults.tamper != nil {
		f.faults.tamper(broker, response)
	}
	var answer []byte
	if response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16() {
		answer = []byte{0} // no tags in the header
	}
	answer = response.AppendTo(answer)
	if f.answers[question] = answer; changed {
		f.forgetAnswers()
	}
	return answer
}

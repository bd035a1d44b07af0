package wire

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// tracer names each request and its time. It never sees a request's contents.
type tracer struct {
	mutex sync.Mutex
	out   io.Writer
}

func (t *tracer) OnBrokerE2E(broker kgo.BrokerMetadata, key int16, trip kgo.BrokerE2E) {
	outcome := fmt.Sprintf("%d bytes in %s", trip.BytesRead, trip.DurationE2E().Round(100*time.Microsecond))
	if err := trip.Err(); err != nil {
		outcome = err.Error()
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	fmt.Fprintf(t.out, "request %s to %s:%d: %s\n", kmsg.NameForKey(key), broker.Host, broker.Port, outcome)
}

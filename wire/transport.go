package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
)

var (
	errSpeaksTLS = errors.New("the port speaks TLS, and we spoke plain text; set security.protocol to SSL or SASL_SSL")
	errNoTLS     = errors.New("the port does not answer TLS, so it is probably a plaintext listener; " +
		"set security.protocol to PLAINTEXT or SASL_PLAINTEXT, or use the TLS port")
)

func (config Config) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	conn := &watchedConn{Conn: raw, plain: config.TLS == nil}
	connected := time.Now()
	conn.greeted = func() { config.greetings.note(address, time.Since(connected)) }
	if conn.plain {
		return conn, nil
	}
	host, _, _ := net.SplitHostPort(address)
	secure := tls.Client(conn, config.TLS.Config(host))
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		if _, garbled := errors.AsType[tls.RecordHeaderError](err); garbled || (isHangUp(err) && !conn.heard) {
			return nil, fmt.Errorf("%w: %w", errNoTLS, err)
		}
		return nil, err
	}
	return secure, nil
}

// canonicalAddresses gives the names that certificates and Kerberos know the hosts behind some aliases by.
// An address stays as it is if DNS has no answer, and dialling it reports that.
func canonicalAddresses(ctx context.Context, aliases []string, timeout time.Duration) []string {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return slices.Compact(slices.Concat(inParallel(aliases, func(alias string) (found []string) {
		host, port, _ := net.SplitHostPort(alias)
		ips, _ := net.DefaultResolver.LookupHost(ctx, host)
		for _, ip := range ips {
			if names, _ := net.DefaultResolver.LookupAddr(ctx, ip); len(names) > 0 {
				found = append(found, net.JoinHostPort(strings.TrimSuffix(names[0], "."), port))
			}
		}
		if found == nil {
			return []string{alias}
		}
		return found
	})...))
}

// watchedConn notices what the first bytes from the other side say about its protocol.
type watchedConn struct {
	net.Conn
	plain, heard bool
	greeted      func()
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.heard && n > 0 {
		c.heard = true
		c.greeted()
		const tlsAlert, tlsMajorVersion = 21, 3 // as a Kafka length this would be 350 MB
		if c.plain && n > 1 && p[0] == tlsAlert && p[1] == tlsMajorVersion {
			return 0, errSpeaksTLS
		}
	}
	return n, err
}

// timedLogin gives up on a token endpoint or a KDC before the request does, so that the error names it.
type timedLogin struct {
	sasl.Mechanism
	limit time.Duration
}

func (l timedLogin) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, l.limit)
	defer cancel()
	return l.Mechanism.Authenticate(ctx, address)
}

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

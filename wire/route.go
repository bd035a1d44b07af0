package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/cluster"
)

// maxRecords keeps a change under KRaft's cap of 10,000 records a request.
const maxRecords = 5000

// rosterLife spares quick looks a round trip each, to a broker picked at random.
// Kafka itself takes seconds to notice that one has died.
const rosterLife = 250 * time.Millisecond

// roster is the cluster's id and its live brokers.
type roster struct {
	clusterID string
	brokers   []cluster.Broker
	read      time.Time
}

// ClusterID returns the id of the cluster that answered.
func (c *Client) ClusterID() string { return c.roster.Load().clusterID }

// refreshRoster asks who is up, unless that was asked a moment ago.
func (c *Client) refreshRoster(ctx context.Context) (*roster, error) {
	known := c.roster.Load()
	if known != nil && time.Since(known.read) < rosterLife {
		return known, nil
	}
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // null would mean every topic
	response, err := send[*kmsg.MetadataResponse](ctx, c, c.kafka, request)
	if err != nil {
		return nil, err
	}
	if len(response.Brokers) == 0 {
		return nil, errors.New("the broker knows of no live broker yet; try again when it has started")
	}
	fresh := &roster{clusterID: text(response.ClusterID), read: time.Now()}
	if known != nil && known.clusterID != "" && fresh.clusterID != known.clusterID {
		return nil, fmt.Errorf("the address now leads to cluster %s, not %s", fresh.clusterID, known.clusterID)
	}
	for _, b := range response.Brokers {
		broker := cluster.Broker{ID: b.NodeID, Rack: text(b.Rack), Address: address(b.Host, b.Port)}
		fresh.brokers = append(fresh.brokers, broker)
		if known == nil && slices.Contains(c.config.Bootstrap, broker.Address) {
			c.reader.Store(broker.ID)
		}
	}
	c.roster.Store(fresh)
	return fresh, nil
}

// send issues one request within the timeout. Through c.kafka itself, a
// request for the controller finds it and is retried.
func send[R kmsg.Response](ctx context.Context, c *Client, via kmsg.Requestor, request kmsg.Request) (R, error) {
	deadline := time.Now().Add(c.config.Timeout)
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	response, err := via.Request(limited, request)
	var none R
	switch {
	case err == nil:
		return response.(R), nil
	case ctx.Err() != nil:
		return none, ctx.Err()
	case isTooOld(err):
		return none, errTooOld
	case !time.Now().Before(deadline): // a dial can notice that before the context does
		err = timeoutError{c.config.Timeout}
	}
	return none, c.explain(err)
}

// askBroker sends a request that only that broker can answer.
func askBroker[R kmsg.Response](ctx context.Context, c *Client, id int32, request kmsg.Request) (R, error) {
	start := time.Now()
	response, err := send[R](ctx, c, c.kafka.Broker(int(id)), request)
	if err != nil && time.Since(start) < c.config.Timeout/4 {
		// A connection that has idled, or outlived a restart, fails once and at once.
		response, err = send[R](ctx, c, c.kafka.Broker(int(id)), request)
	}
	return response, err
}

// askAny sends a request that any broker can answer, trying a few in turn.
func askAny[R kmsg.Response](ctx context.Context, c *Client, request kmsg.Request) (R, error) {
	const mostTries = 4
	brokers := c.roster.Load().brokers
	first := max(0, slices.IndexFunc(brokers, func(b cluster.Broker) bool { return b.ID == c.reader.Load() }))
	var none R
	var failures []error
	for i := range min(len(brokers), mostTries) {
		broker := brokers[(first+i)%len(brokers)]
		response, err := askBroker[R](ctx, c, broker.ID, request)
		if err == nil {
			c.reader.Store(broker.ID)
			return response, nil
		}
		if ctx.Err() != nil || errors.Is(err, errTooOld) {
			return none, err
		}
		failures = append(failures, fmt.Errorf("broker %d at %s: %w", broker.ID, broker.Address, err))
	}
	return none, errors.Join(failures...)
}

// inParallel calls do for every item at once, and returns the results in order.
func inParallel[T, R any](items []T, do func(T) R) []R {
	results := make([]R, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { results[i] = do(item) })
	}
	group.Wait()
	return results
}

// groupBy splits items by key, keeping the order in which keys first appear.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	index := map[K]int{}
	var groups [][]T
	for _, item := range items {
		i, seen := index[key(item)]
		if !seen {
			i = len(groups)
			index[key(item)] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

func (c *Client) timeoutMillis() int32 {
	return int32(min(c.config.Timeout, time.Hour).Milliseconds())
}

func address(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

func text(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}

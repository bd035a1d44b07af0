// Package admin carries out the changes that take several requests: it writes,
// looks again, and waits until the cluster shows the result.
package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/traffic"
)

// Kafka is a cluster that can be observed and changed: a real one, or a simulation.
type Kafka interface {
	Observe(context.Context, cluster.Scope) (*cluster.Cluster, error)
	Configure(context.Context, []cluster.ConfigEdit) map[cluster.Resource]error
	AppliesConfigsLate(context.Context) bool
	ReadEnds(context.Context, cluster.EndsQuery) <-chan cluster.Ends
	Reassign(context.Context, []cluster.Assignment) cluster.Failures
	Cancel(context.Context, []cluster.TopicPartition) cluster.Failures
	MoveLogs(context.Context, []cluster.DirMove) cluster.Failures
	Elect(context.Context, []cluster.TopicPartition) cluster.Failures
	ElectUnclean(context.Context, []cluster.TopicPartition) cluster.Failures
}

// Clock is the passing of time.
type Clock interface {
	Now() time.Time
	// Sleep returns early, with an error, when the context ends.
	Sleep(context.Context, time.Duration) error
}

// Admin changes one cluster.
type Admin struct {
	Kafka
	Clock
}

// New returns an Admin that runs in real time.
func New(kafka Kafka) Admin { return Admin{Kafka: kafka, Clock: wallClock{}} }

type wallClock struct{}

func (wallClock) Now() time.Time { return time.Now() }

func (wallClock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

// Sample observes once a second for a while, and returns the last observation with its traffic measured.
func (a Admin) Sample(ctx context.Context, scope cluster.Scope, span time.Duration) (*cluster.Cluster, error) {
	var meter traffic.Meter
	var deadline time.Time
	for {
		c, err := a.Observe(ctx, scope)
		if err != nil {
			return nil, err
		}
		meter.Measure(a.Now(), c)
		if deadline.IsZero() {
			deadline = a.Now().Add(span)
		} else if !a.Now().Before(deadline) {
			return c, nil
		}
		if err := a.Sleep(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}

// Write applies edits, and joins their failures into one error.
func (a Admin) Write(ctx context.Context, edits []cluster.ConfigEdit) error {
	return ConfigError(a.Configure(ctx, edits))
}

// ConfigError names the first few resources that could not be written, or is nil.
func ConfigError(failures map[cluster.Resource]error) error {
	const most = 5
	var errs []error
	for resource, err := range failures {
		errs = append(errs, fmt.Errorf("cannot change the config of %s: %w", resource, err))
	}
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	if len(errs) > most {
		errs = append(errs[:most], fmt.Errorf("and of %d more", len(errs)-most))
	}
	return errors.Join(errs...)
}

// Package policies keeps a cluster's policy: in its topic, with a copy on each
// host, or in a file that stands in for both.
package policies

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
	"kafka/internal/runs/admin"
	"kafka/internal/trust"
)

const (
	// copyFile holds the record that this host last read. lostFile holds the text of a policy whose topic has gone.
	copyFile = "policy.json"
	lostFile = "policy-removed.yaml"
	// missedFile is not empty while nobody has answered for that loss. It stands in for a digest where there are none.
	missedFile = "policy-missed"
)

// Files is this host's directory for the cluster.
type Files interface {
	ReadFile(name string) ([]byte, error)
	WriteFile(name string, data []byte) error
}

// Source is where one command gets the policy from. The zero value knows of none.
type Source struct {
	Log       owntopic.Log
	Admin     admin.Admin
	Book      *trust.Book
	ClusterID string
	Files     Files
	// StandIn is used in place of the stored policy.
	StandIn *policy.Policy
	Warn    func(format string, args ...any)
	// Offline says why the policy that was last read is only this host's copy, or is nil.
	Offline error

	warned   []string
	suspects []cluster.Suspect
}

// In returns the source of a cluster, whose first digest will cover the policy that it has.
func In(s Source) *Source {
	s.Book.Inherit(s.inheritance)
	return &s
}

func (s *Source) inheritance(ctx context.Context) ([]trust.Digest, error) {
	t, err := s.readTopic(ctx)
	if value := t.inForce().Value; err == nil && value != nil {
		return []trust.Digest{{Subject: subject, Sum: t.sum(value), Inherited: true}}, nil
	}
	if errors.Is(err, owntopic.ErrAbsent) {
		return nil, nil
	}
	return nil, err
}

// Load gives an observation with log dirs its policy, or records there why that is unknown.
// It fails only for a stand-in that the cluster cannot meet, or an interrupt.
func (s *Source) Load(ctx context.Context, c *cluster.Cluster) error {
	if s.StandIn != nil {
		c.Policy, c.PolicyUnread = s.StandIn, nil
		warnings, err := Check(c)
		for _, warning := range warnings {
			s.warnOnce("%s", warning)
		}
		return err
	}
	if s.Log != nil {
		stored, err := s.InForce(ctx, c)
		c.Policy, c.PolicyUnread, c.PolicySuspects, c.PolicyStored = stored.Policy, err, s.suspects, true
	}
	return ctx.Err()
}

// InForce returns the stored policy, or this host's copy while the topic is offline.
func (s *Source) InForce(ctx context.Context, c *cluster.Cluster) (Stored, error) {
	s.Offline, s.suspects = nil, nil
	stored, err := s.inForce(ctx, c)
	if err == nil {
		err = checkCluster(stored.Policy, c)
	}
	if err != nil {
		return Stored{}, err
	}
	if missed, _ := s.Files.ReadFile(missedFile); len(missed) > 0 && stored.Policy == nil && !s.Book.Enforced() {
		s.suspects = append(s.suspects, erased)
	} else if len(missed) > 0 {
		s.AcceptLoss()
	}
	if stored.Policy != nil && s.Book != nil && errors.Is(s.Book.Unread, cluster.ErrDenied) {
		s.warnOnce("the policy is unverified, since this login may not read its digest; " +
			"that takes the ACL DescribeConfigs on the cluster")
	}
	return stored, nil
}

// AcceptLoss says that a person knows of a policy that has gone.
func (s *Source) AcceptLoss() { _ = s.Files.WriteFile(missedFile, nil) }

func (s *Source) inForce(ctx context.Context, c *cluster.Cluster) (Stored, error) {
	copied, _ := s.Files.ReadFile(copyFile) // most hosts have none
	if len(copied) == 0 && !isThere(c) && len(s.Book.Of(subject)) == 0 {
		return Stored{}, nil // which costs no request, and no ACL
	}
	t, err := s.read(ctx, c)
	switch chosen := t.inForce(); {
	case err == nil:
		s.suspects = t.suspects()
		stored, err := decode(chosen.Value)
		if err == nil {
			s.keep(copied, chosen.Value)
		}
		if slices.Contains(s.suspects, erased) && len(copied) == 0 {
			s.warnOnce("the policy has been removed from the cluster, so none is in force; " +
				"apply it again, or if that was meant, say so with kafka heal --confirm")
		}
		stored.Verified = chosen.digest.Sum != "" && !chosen.digest.Inherited
		return stored, err
	case errors.Is(err, cluster.ErrDenied) || ctx.Err() != nil:
		return Stored{}, err // a copy that can never be renewed would soon mislead
	}
	stored, badCopy := decode(copied)
	if badCopy != nil || stored.Policy == nil {
		return Stored{}, exit.Unsafe.Errorf("%w, and this host has no copy of the policy", err)
	}
	digest, found := s.Book.Find(subject, t.sum(copied))
	s.Offline, stored.Verified = err, found && !digest.Inherited
	s.warnOnce("%v; using this host's copy of the policy, which %s", err, stored.Origin())
	return stored, nil
}

// isThere reports whether the topic shows in metadata or on a disk. Metadata alone may trail, or hide it from a login.
func isThere(c *cluster.Cluster) bool {
	return len(c.PartitionsOf(cluster.PolicyTopic)) > 0 || c.HasLogsOf(cluster.PolicyTopic)
}

func (s *Source) readTopic(ctx context.Context) (t *contents, err error) {
	t = &contents{book: s.Book, clusterID: s.ClusterID, versions: map[string]version{}}
	t.end, err = s.Log.Read(ctx, 0, t.add)
	return t, err
}

// read returns what the topic holds. A digest is written before its record, and dropped only after the next one. So a
// record has none if the topic was the same both before and after every broker was asked.
func (s *Source) read(ctx context.Context, c *cluster.Cluster) (*contents, error) {
	const mostTries = 4
	t := &contents{book: s.Book, clusterID: s.ClusterID, end: -1}
	for try := range mostTries {
		err := s.Book.Read(ctx, try > 0)
		earlier := t
		if err == nil {
			t, err = s.readOnce(ctx, c)
		}
		// A broker may trail even the cluster's first digest.
		unvouched := s.Book != nil && s.Book.Unread == nil && strings.HasPrefix(t.last, recordKey+"/")
		if err != nil || t.end == earlier.end || (len(t.suspects()) == 0 && !unvouched) {
			return t, err
		}
	}
	return t, nil
}

func (s *Source) readOnce(ctx context.Context, c *cluster.Cluster) (t *contents, err error) {
	none := &contents{book: s.Book, clusterID: s.ClusterID}
	p := c.Partition(cluster.TopicPartition{Topic: cluster.PolicyTopic})
	if p != nil && c.Configs.Silent[p.Leader] != "" { // asking again would take the whole timeout again
		return none, fmt.Errorf("the leader of the topic %s, broker %d, does not answer", p.Topic, p.Leader)
	}
	// One broker may deny a new topic that another has shown.
	for doubt := (admin.Doubt{}); ; time.Sleep(admin.UsualLag / 5) {
		t, err = s.readTopic(ctx)
		if !errors.Is(err, owntopic.ErrAbsent) || !isThere(c) || doubt.Lasts(time.Now(), true, admin.LongLag) {
			break
		}
	}
	allSeen := !slices.ContainsFunc(c.Brokers, func(b cluster.Broker) bool { return !c.Answers(b.ID) })
	switch denied := errors.Is(err, cluster.ErrDenied); {
	case errors.Is(err, owntopic.ErrAbsent), denied && allSeen && !isThere(c):
		return none, nil
	case denied:
		// An apply that failed may have left the topic empty, and seeing that takes no Read.
		if length, unseen := s.Log.End(ctx); unseen == nil && length == 0 {
			return none, nil
		}
	}
	return t, err
}

// keep renews this host's copy.
func (s *Source) keep(copied, value []byte) {
	if bytes.Equal(copied, value) {
		return
	}
	if last, err := decode(copied); len(value) == 0 && err == nil {
		s.warnOnce("the policy has been removed from the cluster, so none is in force; if that was a mistake, "+
			"apply %s from this host's state directory", lostFile)
		_ = s.Files.WriteFile(lostFile, []byte(last.Text))
		if last.Policy.Heal != (policy.Heal{}) {
			_ = s.Files.WriteFile(missedFile, []byte(last.Origin()))
		}
	}
	// Whoever only looks may have no directory to write. An outdated copy is the one to be told of.
	if err := s.Files.WriteFile(copyFile, value); err != nil && len(copied) > 0 {
		s.warnOnce("this host's copy of the policy is out of date, and cannot be renewed: %v", err)
	}
}

func (s *Source) warnOnce(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.warned, text) {
		s.warned = append(s.warned, text)
		s.Warn("%s", text)
	}
}

package cluster

import (
	"errors"
	"slices"
)

// ErrNoQuotas means that the cluster is too old for client quotas, or refuses them to everyone.
var ErrNoQuotas = errors.New("the cluster keeps no client quotas")

// Quota is the rate at which one client id may produce. A Value of 0 is none.
type Quota struct {
	ClientID string
	Value    int64
}

// Flaw is what is wrong with a record in one of our topics.
type Flaw int

// The flaws.
const (
	// Forged is a record that no login with rights on the cluster wrote as it is. It counts for nothing.
	Forged Flaw = iota + 1
	// Foreign is one that names another cluster. It counts for nothing either.
	Foreign
	// Erased is one that has a digest, and is gone.
	Erased
	// Inherited is one from before the cluster's first digest, or that follows an erased one, until a person confirms it.
	Inherited
)

// Suspect is something in our topics that cannot be traced to a login with rights on the cluster.
type Suspect struct {
	Flaw Flaw
	// What names it in a sentence. Subject is that of its digests.
	What, Subject string
}

// Suspects returns those of both topics.
func (c *Cluster) Suspects() []Suspect {
	return slices.Concat(c.PolicySuspects, c.Ledger.Suspects)
}

// String says what is wrong, as a clause.
func (s Suspect) String() string {
	return s.What + map[Flaw]string{
		Forged:    " is unverified and is not obeyed: no login with rights on this cluster wrote it as it is",
		Foreign:   " is another cluster's, and is not obeyed",
		Erased:    " has been erased",
		Inherited: " is unverified, and no person has confirmed it",
	}[s.Flaw]
}

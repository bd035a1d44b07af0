// Package trust tells the records that a login with rights on this cluster wrote from all others. Anyone with Write on
// a topic can write a record, but only AlterConfigs on the cluster can set a client quota. So a writer first sets one
// for a client id that holds the record's digest, and a reader believes only the records that have one.
package trust

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"kafka/internal/cluster"
)

// Prefix begins the client id of every digest, which goes on with SUBJECT.SUM.
const Prefix = "kafka.reassign.digest."

// A quota's value holds the rest. It is a petabyte a second or more, and so would limit no client that took the id.
const (
	leastValue = 1_000_000_000_000_000
	flagBits   = 3

	pendingBit   = 1
	inheritedBit = 2
	haltedBit    = 4
)

// Digest vouches for one version of a subject.
type Digest struct {
	Subject, Sum string
	// Seq rises from each version to the next, so that an old one cannot be replayed.
	Seq int64
	// Pending says that its record may not have been written.
	Pending bool
	// Inherited marks what was there before the cluster's first digest, and what no person has confirmed since.
	Inherited bool
	// Halted marks a run that only a person may carry on.
	Halted bool
}

// Sum returns the digest of some plain data. JSON in it counts the same however it is spaced.
func Sum(values ...any) string {
	const bytes = 16
	sum := sha256.New()
	for _, value := range values {
		_ = json.NewEncoder(sum).Encode(value) // plain data always encodes
	}
	return hex.EncodeToString(sum.Sum(nil)[:bytes])
}

func (d Digest) clientID() string { return Prefix + d.Subject + "." + d.Sum }

func (d Digest) quota() cluster.Quota {
	value := leastValue + d.Seq<<flagBits
	for bit, isSet := range map[int64]bool{pendingBit: d.Pending, inheritedBit: d.Inherited, haltedBit: d.Halted} {
		if isSet {
			value |= bit
		}
	}
	return cluster.Quota{ClientID: d.clientID(), Value: value}
}

// digestsIn returns those that the quotas hold, in order. Where brokers differ on one, it has the later state.
func digestsIn(quotas []cluster.Quota) []Digest {
	var digests []Digest
	index := map[string]int{}
	for _, q := range quotas {
		name, isOurs := strings.CutPrefix(q.ClientID, Prefix)
		if !isOurs || q.Value < leastValue {
			continue
		}
		d := Digest{
			Seq:     (q.Value - leastValue) >> flagBits,
			Pending: q.Value&pendingBit != 0, Inherited: q.Value&inheritedBit != 0, Halted: q.Value&haltedBit != 0,
		}
		d.Subject, d.Sum, _ = strings.Cut(name, ".")
		i, seen := index[name]
		if !seen {
			index[name], digests = len(digests), append(digests, d)
			continue
		}
		was := &digests[i]
		was.Pending, was.Inherited = was.Pending && d.Pending, was.Inherited && d.Inherited
		was.Seq, was.Halted = max(was.Seq, d.Seq), was.Halted || d.Halted
	}
	slices.SortFunc(digests, Compare)
	return digests
}

// Compare orders digests by age. Of two with one Seq, every reader takes the same for the later.
func Compare(a, b Digest) int {
	return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Sum, b.Sum), cmp.Compare(a.Subject, b.Subject))
}

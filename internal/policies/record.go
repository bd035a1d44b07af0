package policies

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
	"kafka/internal/trust"
)

const (
	// Each record has a key of its own, policy/NAME, so that compaction cannot let one that does not count replace
	// the one that does. Version 1 had only the key policy.
	recordKey     = "policy"
	recordVersion = 2
	// subject is that of the policy's digests.
	subject = "policy"
)

// superseded takes the place of a record of version 1, so that no release goes on obeying that.
var superseded = owntopic.Record{Key: recordKey, Value: fmt.Appendf(nil, `{"version":%d}`, recordVersion)}

// Stored is the record of an applied policy. The zero value is none.
type Stored struct {
	Version   int       `json:"version"`
	ClusterID string    `json:"cluster_id,omitempty"`
	Text      string    `json:"text"`
	User      string    `json:"user"`
	Host      string    `json:"host"`
	Time      time.Time `json:"time"`

	Policy *policy.Policy `json:"-"`
	// Verified says that its digest was seen, and is no inherited one.
	Verified bool `json:"-"`
}

func decode(value []byte) (s Stored, err error) {
	switch err = json.Unmarshal(value, &s); {
	case len(value) == 0:
		return Stored{}, nil
	case s.Version > recordVersion:
		return s, exit.Refuse("the stored policy has version %d, and this release reads version %d; upgrade kafka",
			s.Version, recordVersion)
	case err != nil || s.Version < 1:
		return s, exit.Refuse("the last record of %s is not a policy; apply the policy again", cluster.PolicyTopic)
	}
	s.Policy, err = policy.Parse("the stored policy", []byte(s.Text))
	return s, err
}

func (s Stored) encode() []byte {
	var value bytes.Buffer
	encoder := json.NewEncoder(&value)
	encoder.SetEscapeHTML(false) // which could take the largest policy past the size of a record
	_ = encoder.Encode(s)        // text and a time always encode
	return value.Bytes()
}

// Origin tells who applied the policy. That is only the record's own word unless it is verified.
func (s Stored) Origin() string {
	origin := fmt.Sprintf("%s applied on %s at %s", s.User, s.Host, s.Time.Local().Format(time.DateTime))
	if !s.Verified {
		origin += " (unverified)"
	}
	return origin
}

// version is one record of the topic. It has its value only if that could come into force.
type version struct {
	owntopic.Record
	digest trust.Digest
	flaw   cluster.Flaw
}

// contents is what the topic holds, by key, as one book judges it.
type contents struct {
	book      *trust.Book
	clusterID string
	versions  map[string]version
	// last is the key of the latest record that could count without a digest.
	last string
	end  int64
}

func (t *contents) sum(value []byte) string { return trust.Sum(t.clusterID, value) }

func (t *contents) add(r owntopic.Record) {
	if kind, _, _ := strings.Cut(r.Key, "/"); kind != recordKey {
		return
	}
	if len(r.Value) == 0 || bytes.Equal(r.Value, superseded.Value) {
		delete(t.versions, r.Key)
		return
	}
	var head Stored
	_ = json.Unmarshal(r.Value, &head) // decode says what is wrong, should it come into force
	v := version{Record: r}
	digest, found := t.book.Find(subject, t.sum(r.Value))
	switch {
	case found:
		v.digest = digest
	case head.ClusterID != "" && head.ClusterID != t.clusterID:
		v.flaw, v.Value = cluster.Foreign, nil
	case t.book.Enforced() || (head.Version >= recordVersion && head.ClusterID == ""):
		v.flaw, v.Value = cluster.Forged, nil
	default:
		if earlier, exists := t.versions[t.last]; exists {
			earlier.Value = nil
			t.versions[t.last] = earlier
		}
		t.last = r.Key
	}
	t.versions[r.Key] = v
}

// inForce returns the record with the latest digest, or where none are needed, the last. The zero value is none.
func (t *contents) inForce() (chosen version) {
	for _, v := range t.versions {
		if v.Value != nil && (chosen.Value == nil || trust.Compare(v.digest, chosen.digest) > 0) {
			chosen = v
		}
	}
	return chosen
}

// suspects names what is wrong with the record in force, and those that do not count, which the next apply erases.
func (t *contents) suspects() (suspects []cluster.Suspect) {
	chosen := t.inForce()
	if _, committed := t.book.Committed(subject); committed && chosen.Value == nil {
		suspects = append(suspects, erased)
	}
	if chosen.digest.Inherited {
		suspects = append(suspects, cluster.Suspect{Flaw: cluster.Inherited, What: "the policy", Subject: subject})
	}
	latest := map[cluster.Flaw]int64{}
	for _, v := range t.versions {
		if v.flaw != 0 {
			latest[v.flaw] = max(latest[v.flaw], v.Offset)
		}
	}
	for _, flaw := range slices.Sorted(maps.Keys(latest)) {
		what := fmt.Sprintf("the policy in record %d of the topic %s", latest[flaw], cluster.PolicyTopic)
		suspects = append(suspects, cluster.Suspect{Flaw: flaw, What: what, Subject: subject})
	}
	return suspects
}

var erased = cluster.Suspect{Flaw: cluster.Erased, What: "the policy", Subject: subject}

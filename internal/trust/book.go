package trust

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/runs/admin"
)

const (
	// formatSubject is that of a digest which is never dropped. Its sum is the newest format that has been written.
	formatSubject = "format"
	format        = 2
	// mostPending bounds the digests that killed writers leave of one subject.
	mostPending = 8
)

// Quotas are a cluster's client quotas. A cluster that has none to give fails with cluster.ErrNoQuotas.
type Quotas interface {
	// ReadQuotas returns what one broker shows, or with everyBroker what all that answer do.
	ReadQuotas(ctx context.Context, everyBroker bool) ([]cluster.Quota, error)
	WriteQuotas(ctx context.Context, quotas []cluster.Quota, validateOnly bool) error
	// HasAuthorizer reports whether the cluster has one, or may have.
	HasAuthorizer(ctx context.Context) bool
}

// Book is one process's view of a cluster's digests. A nil one has none, and so doubts nothing.
//
// A version takes three writes: Announce, the record, and Commit. Its digest counts from the first, and the one before
// it until the last, so that one of the two is in force wherever the writer is killed.
type Book struct {
	Quotas
	admin.Clock
	// Unread says why this login, or any on this cluster, cannot read digests.
	Unread error

	digests []Digest
	isRead  bool
	// refusal spares a login or a cluster that has refused one write the others.
	refusal error
	heirs   []func(context.Context) ([]Digest, error)
}

// Read brings the book up to date. A broker may trail, so whoever misses a digest asks again with everyBroker.
func (b *Book) Read(ctx context.Context, everyBroker bool) error {
	if b == nil || b.Unread != nil {
		return nil
	}
	quotas, err := b.ReadQuotas(ctx, everyBroker)
	switch {
	case IsRefusal(err):
		b.Unread = err
	case err != nil:
		return fmt.Errorf("cannot read the digests, which are client quotas: %w", err)
	}
	b.digests, b.isRead = digestsIn(quotas), true
	return nil
}

// ReadOnce is Read for a book that has not been read.
func (b *Book) ReadOnce(ctx context.Context) error {
	if b == nil || b.isRead {
		return nil
	}
	return b.Read(ctx, false)
}

// IsRefusal reports whether an error says that this login, or this cluster, cannot keep digests.
func IsRefusal(err error) bool {
	return errors.Is(err, cluster.ErrDenied) || errors.Is(err, cluster.ErrNoQuotas)
}

// Enforced reports whether records need digests, which they do once the cluster has any that this login can read.
func (b *Book) Enforced() bool { return b != nil && len(b.digests) > 0 }

// Admits reports whether a record in that format could be genuine.
func (b *Book) Admits(version int) bool {
	return !b.Enforced() || slices.ContainsFunc(b.Of(formatSubject), func(d Digest) bool {
		newest, _ := strconv.Atoi(d.Sum)
		return newest >= version
	})
}

// All returns the digests, oldest first.
func (b *Book) All() []Digest {
	if b == nil {
		return nil
	}
	return b.digests
}

// Of returns those of one subject, oldest first.
func (b *Book) Of(subject string) []Digest {
	return lists.Filter(b.All(), func(d Digest) bool { return d.Subject == subject })
}

// Committed returns the digest of the latest version that is known to have been written.
func (b *Book) Committed(subject string) (Digest, bool) {
	for _, d := range slices.Backward(b.Of(subject)) {
		if !d.Pending {
			return d, true
		}
	}
	return Digest{}, false
}

// Find returns the digest with that sum, unless a later version has been committed.
func (b *Book) Find(subject, sum string) (Digest, bool) {
	latest, exists := b.Committed(subject)
	for _, d := range b.Of(subject) {
		if d.Sum == sum && (!exists || d == latest || d.Seq > latest.Seq) {
			return d, true
		}
	}
	return Digest{}, false
}

// Next returns the pending digest of a subject's next version.
func (b *Book) Next(subject, sum string) Digest {
	next := Digest{Subject: subject, Sum: sum, Seq: 1, Pending: true}
	for _, d := range b.Of(subject) {
		next.Seq = d.Seq + 1
	}
	return next
}

// Inherit names a source of what the cluster may hold from before its first digest, and would lose by that.
func (b *Book) Inherit(collect func(context.Context) ([]Digest, error)) {
	if b != nil {
		b.heirs = append(b.heirs, collect)
	}
}

// MayWrite returns the error that a write would, and changes nothing.
func (b *Book) MayWrite(ctx context.Context) error {
	if b == nil {
		return cluster.ErrNoQuotas
	}
	if err := b.ReadOnce(ctx); err != nil || b.Unread != nil {
		return errors.Join(err, b.Unread)
	}
	return b.WriteQuotas(ctx, []cluster.Quota{formatDigest().quota()}, true)
}

func formatDigest() Digest { return Digest{Subject: formatSubject, Sum: strconv.Itoa(format)} }

// Announce writes digests ahead of their records, and waits until a broker shows them. inForce is the sum of the
// version that they are to replace.
func (b *Book) Announce(ctx context.Context, inForce string, digests ...Digest) error {
	if b == nil {
		return cluster.ErrNoQuotas
	}
	if b.refusal != nil {
		return b.refusal
	}
	first, err := b.inheritance(ctx)
	if err != nil {
		return err
	}
	abandoned := lists.Filter(b.digests, func(old Digest) bool {
		return old.Pending && old.Sum != inForce && slices.ContainsFunc(digests, func(d Digest) bool {
			return d.Subject == old.Subject && d.Seq > old.Seq+mostPending
		})
	})
	if err := b.Change(ctx, append(first, digests...), abandoned); err != nil {
		return err
	}
	return b.await(ctx, digests)
}

// inheritance returns what has to go with the cluster's first digest, or nothing if it has one.
func (b *Book) inheritance(ctx context.Context) ([]Digest, error) {
	if err := b.ReadOnce(ctx); err != nil || b.Unread != nil || b.Enforced() {
		return nil, errors.Join(err, b.Unread)
	}
	digests := []Digest{formatDigest()}
	for _, collect := range b.heirs {
		more, err := collect(ctx)
		if err != nil {
			return nil, fmt.Errorf("the cluster's first digest must cover what is stored already: %w", err)
		}
		digests = append(digests, more...)
	}
	if len(digests) == 1 {
		return digests, nil
	}
	// What was collected may be the work of another first writer, which needs no confirming.
	if err := b.Read(ctx, true); err != nil || b.Enforced() {
		return nil, err
	}
	return digests, nil
}

func (b *Book) await(ctx context.Context, digests []Digest) error {
	isMissing := func(d Digest) bool {
		return !slices.ContainsFunc(b.Of(d.Subject), func(shown Digest) bool {
			return shown.Sum == d.Sum || shown.Seq > d.Seq // a rival that has won drops ours
		})
	}
	doubt := admin.Doubt{}
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, admin.UsualLag) {
		if err := b.Read(ctx, doubt.Lasted(b.Now(), admin.UsualLag)); err != nil || b.Unread != nil {
			return errors.Join(err, b.Unread)
		}
		if !slices.ContainsFunc(digests, isMissing) {
			return nil
		}
		if doubt.Lasts(b.Now(), true, admin.LongLag) {
			return errors.New("no broker shows the digest that was just written; run the command again")
		}
		if err := b.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Commit says that an announced version has been written, and drops those before it. Should it fail, the version is in
// force all the same.
func (b *Book) Commit(ctx context.Context, d Digest) {
	d.Pending = false
	_ = b.Change(ctx, []Digest{d}, lists.Filter(b.Of(d.Subject), func(old Digest) bool { return old.Seq < d.Seq }))
}

// Change sets some digests and drops others, in one request.
func (b *Book) Change(ctx context.Context, set, drop []Digest) error {
	changes := map[string]cluster.Quota{}
	for _, d := range drop {
		changes[d.clientID()] = cluster.Quota{ClientID: d.clientID()}
	}
	for _, d := range set {
		changes[d.clientID()] = d.quota()
	}
	if len(changes) == 0 {
		return nil
	}
	if b.refusal != nil {
		return b.refusal
	}
	// Under ZooKeeper they take effect one by one, so what is set goes first.
	var quotas []cluster.Quota
	kept := lists.Filter(b.digests, func(d Digest) bool { return changes[d.clientID()].ClientID == "" })
	for _, d := range slices.Concat(set, drop) {
		if q, isDue := changes[d.clientID()]; isDue {
			quotas = append(quotas, q)
			delete(changes, q.ClientID)
		}
	}
	if err := b.WriteQuotas(ctx, quotas, false); err != nil {
		err = fmt.Errorf("cannot write a digest, which is a client quota: %w", err)
		if IsRefusal(err) {
			b.refusal = err
		}
		return err
	}
	b.digests = digestsIn(append(lists.Map(kept, Digest.quota), quotas...))
	return nil
}

// Confirm gives a person's word to all that was inherited, and lets go of the subjects that have been erased.
func (b *Book) Confirm(ctx context.Context, seen []Digest, erased []string) error {
	confirmed := lists.Map(seen, func(d Digest) Digest {
		d.Inherited = false
		return d
	})
	gone := lists.Filter(b.digests, func(d Digest) bool { return slices.Contains(erased, d.Subject) })
	confirmed = lists.Filter(confirmed, func(d Digest) bool { return !slices.Contains(erased, d.Subject) })
	if err := b.Change(ctx, confirmed, gone); err != nil {
		return err
	}
	return b.Sleep(ctx, admin.UsualLag) // so that the next command sees it
}

// Inheritance returns the digests that await a person's word: those that are marked so, or on a cluster that has none,
// those that its first would bring.
func (b *Book) Inheritance(ctx context.Context) ([]Digest, error) {
	first, err := b.inheritance(ctx)
	return append(first, lists.Filter(b.All(), func(d Digest) bool { return d.Inherited })...), err
}

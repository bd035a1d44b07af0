package console

import (
	"os"
	"strings"

	"kafka/internal/ledger"
	"kafka/internal/trust"
)

// Person returns who is running this command, and where.
func Person() ledger.Person {
	host, _ := os.Hostname()
	return ledger.Person{Host: host, User: userName()}
}

// KeepsRunsLocal reports whether this host is to write nothing to the topic of runs.
func KeepsRunsLocal() bool {
	return strings.EqualFold(strings.TrimSpace(os.Getenv("KAFKA_RUNS")), "local")
}

// Apart returns the link for another goroutine, with a view of the digests that is its own.
func (l *Link) Apart() *Link {
	apart := *l
	apart.book = &trust.Book{Quotas: l.book.Quotas, Clock: l.book.Clock}
	return &apart
}

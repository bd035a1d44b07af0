package events

import (
	"context"
	"slices"
	"strings"
	"time"

	"kafka/internal/ledger"
	"kafka/internal/lists"
)

const (
	hostFormat = 1
	mostUnsent = 20
	// observedFile is in a cluster's directory.
	observedFile = "observed.json"
)

// Files is a directory of this host's.
type Files interface {
	ReadFile(name string) ([]byte, error)
	WriteFile(name string, data []byte) error
}

// OfOutage is the fact that a host cannot use the cluster, or its topic.
func OfOutage(host string, cause error) Fact {
	return Fact{Kind: Outage, Subject: "host/" + host,
		Message: "kafka heal on " + host + " cannot do its work: " + strings.ReplaceAll(cause.Error(), "\n", " ")}
}

// OfWebhook is the fact that a post has failed.
func OfWebhook(cause error) Fact {
	return Fact{Kind: WebhookFailed, Subject: "webhook", Message: strings.ReplaceAll(cause.Error(), "\n", " ")}
}

// Host says for itself what the cluster's topic cannot hold.
type Host struct {
	Files Files
	// File is one for each cluster. It cannot go by the cluster's id, which an outage hides.
	File string
	By   ledger.Person
	// Post is nil where there is no webhook.
	Post Post
}

type hostFile struct {
	Version int `json:"version"`
	board
	Unsent []Event `json:"unsent,omitempty"`
}

// Tell returns what is new among the findings, and posts that. A host that forgets would post every minute, so it posts
// only once it has found its file again. What it returns, it returns each time.
func (h Host) Tell(ctx context.Context, found []Fact, verdict Verdict, now time.Time) (told []Event, failure error) {
	stored, _ := h.Files.ReadFile(h.File) // with none, nothing has been said
	file := ledger.Decode[hostFile](stored)
	remembers := file.Version == hostFormat
	if !remembers {
		file = hostFile{Version: hostFormat}
	}
	var facts []Fact
	file.board, facts = file.see(findings{found: found, verdict: verdict}, now)
	for _, f := range facts {
		e := f.by(h.By, now)
		e.Key = strings.ToLower(ledger.NewName())
		told = append(told, e)
	}
	if h.Post != nil {
		file.Unsent = append(file.Unsent, told...)
	}
	file.Unsent = lists.Filter(file.Unsent[max(len(file.Unsent)-mostUnsent, 0):], func(e Event) bool {
		return e.Kind != WebhookFailed && now.Sub(e.Time) < staleAfter
	})
	save := func() bool {
		text := ledger.JSON(file)
		isSaved := slices.Equal(text, stored) || h.Files.WriteFile(h.File, text) == nil
		stored = text
		return isSaved
	}
	if !save() || !remembers || h.Post == nil {
		return told, nil
	}
	ctx, cancel := context.WithTimeout(ctx, postingTime)
	defer cancel()
	for len(file.Unsent) > 0 && failure == nil {
		if failure = h.Post(ctx, file.Unsent[0]); failure == nil {
			file.Unsent = file.Unsent[1:]
		}
	}
	save()
	return told, failure
}

type observed struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
}

// NoteObserved records in a cluster's directory that a healer on this host is at work. It is not kept in the cluster,
// to which an idle healer writes nothing.
func NoteObserved(dir Files, now time.Time) {
	_ = dir.WriteFile(observedFile, ledger.JSON(observed{hostFormat, now.UTC()})) // the metric's absence tells
}

// LastObserved returns the latest such time in any of the directories, or zero.
func LastObserved(dirs ...Files) (last time.Time) {
	for _, dir := range dirs {
		text, _ := dir.ReadFile(observedFile)
		last = latest(last, ledger.Decode[observed](text).At)
	}
	return last
}

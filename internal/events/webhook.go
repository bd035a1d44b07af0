package events

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"
	"unicode"

	"kafka/internal/ledger"
)

const postTimeout = 10 * time.Second

// ErrWebhook is in each error that is the endpoint's.
var ErrWebhook = errors.New("a notification was not posted, and will be tried again")

// Webhook is where events are posted. Its URL is a secret, so no error has any part of it, or of an answer.
type Webhook struct {
	// ClusterID is "" where the cluster could not be reached.
	ClusterID string

	url string
}

// NewWebhook checks the URL, and contacts nothing.
func NewWebhook(address string) (*Webhook, error) {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, errors.New("it is no URL; give one that begins with https:// or http://")
	}
	return &Webhook{url: address}, nil
}

// Post sends one event.
func (w *Webhook) Post(ctx context.Context, e Event) error {
	body := ledger.JSON(struct {
		ClusterID string `json:"cluster_id"`
		Event
		Text string `json:"text"`
	}{w.ClusterID, e, chatText(w.ClusterID, e)})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("%w: the webhook's URL cannot be used", ErrWebhook)
	}
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{
		Timeout:       postTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("%w: the webhook %s", ErrWebhook, whyUnreached(err))
	}
	_ = response.Body.Close()
	if code := response.StatusCode; code/100 != 2 {
		return fmt.Errorf("%w: the webhook answered %d %s", ErrWebhook, code, http.StatusText(code))
	}
	return nil
}

func whyUnreached(err error) string {
	var timeout net.Error
	switch {
	case errors.As(err, new(*net.DNSError)):
		return "has a host name that does not resolve"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "has a certificate that this host does not accept; SSL_CERT_FILE names other authorities"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "refused the connection"
	case errors.As(err, &timeout) && timeout.Timeout():
		return "did not answer in time"
	}
	return "could not be reached"
}

var chatLabels = map[Kind]string{NeedsPerson: " needs a person", Outage: " needs a person", Resolved: ", resolved",
	OutageEnded: ", resolved"}

func chatText(clusterID string, e Event) string {
	text := strings.TrimSpace("Kafka cluster "+clusterID) + chatLabels[e.Kind] + ": " + e.Message
	words := strings.Fields(text)
	for i, word := range words {
		words[i] = chatWord(word)
	}
	return strings.Join(words, " ")
}

var chatEntities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

// chatWord keeps a word from being read as a mention, a link or markup. Slack needs the entities for that, and
// Mattermost, which reads Markdown, needs a code span.
func chatWord(word string) string {
	core := strings.TrimRight(word, ".,:;")
	isMarkup := strings.ContainsFunc(core, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`-,'"%=+/().`, r)
	})
	_, afterDot, _ := strings.Cut(core, ".")
	isHost := strings.ContainsFunc(afterDot, unicode.IsLetter)
	if isMarkup || isHost {
		return "`" + chatEntities.Replace(core) + "`" + word[len(core):]
	}
	return word
}

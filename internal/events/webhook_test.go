package events

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"kafka/internal/ledger"
)

func TestAPostHasTheEventAndATextThatStaysText(t *testing.T) {
	var got map[string]any
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		want(t, "the request", []any{r.Method, r.Header.Get("Content-Type"), json.NewDecoder(r.Body).Decode(&got)},
			"[POST application/json <nil>]")
	}))
	defer server.Close()
	hook, _ := NewWebhook(server.URL)
	hook.ClusterID = "abc"
	f := down
	f.Message = "1.5 GB of __consumer_offsets, <!channel> @here [a](b) `x` a&b example.org\x1b\nnext"
	e := f.by(ledger.Person{Host: "kafka-1", User: "root"}, start)
	e.Key = "key"
	want(t, "the error", hook.Post(ctx, e), nil)
	want(t, "the fields", []any{got["cluster_id"], got["key"], got["kind"], got["broker"], got["host"], got["time"]},
		"[abc key broker_down 3 kafka-1 2026-03-14T00:00:00Z]")
	want(t, "the text", got["text"], "Kafka cluster abc: 1.5 GB of `__consumer_offsets`, `&lt;!channel&gt;` `@here` "+
		"`[a](b)` `'x'` `a&amp;b` `example.org\\x1b\\nnext`")
}

func TestNoFailureShowsTheURL(t *testing.T) {
	const secret = "s3cr3t"
	serve := func(code int) *httptest.Server {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "/elsewhere/"+secret)
			w.WriteHeader(code)
			_, _ = io.WriteString(w, r.URL.String())
		}))
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		t.Cleanup(server.Close)
		return server
	}
	failing, moved, untrusted, gone := serve(500), serve(302), serve(200), serve(200)
	failing.Start()
	moved.Start()
	untrusted.StartTLS()
	gone.Start()
	gone.Close()
	for words, server := range map[string]*httptest.Server{
		"answered 500": failing, "answered 302": moved, "certificate": untrusted, "refused": gone,
	} {
		hook, _ := NewWebhook(server.URL + "/" + secret + "?token=" + secret)
		err := hook.Post(ctx, Event{})
		if !errors.Is(err, ErrWebhook) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), secret) {
			t.Errorf("want %q and no secret, got: %v", words, err)
		}
	}
	for _, address := range []string{"", secret, "ftp://" + secret, "https:///" + secret, "http://a b/" + secret} {
		if _, err := NewWebhook(address); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%q gives %v", address, err)
		}
	}
}

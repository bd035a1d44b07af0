package metrics

import (
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestAFailureIsRecordedWithoutItsSecrets(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a redirect was followed")
	}))
	defer elsewhere.Close()
	answering := func(code int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			w.Header().Set("Location", elsewhere.URL)
			w.WriteHeader(code)
			fmt.Fprint(w, strings.ReplaceAll(body, "ECHO", r.Header.Get("Authorization")+" "+password+" "+r.URL.RawQuery))
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"401 Unauthorized; check KAFKA_METRICS_TOKEN": answering(401, "ECHO"),
		"502 Bad Gateway":                     answering(502, "<html>ECHO"),
		"too many samples for Basic (hidden)": answering(422, `{"status":"error","error":"too many samples for ECHO"}`),
		"redirects are not followed":          answering(307, ""),
		"not that of Prometheus":              answering(200, "<html>ECHO"),
		"has no series":                       answering(200, `{"status":"success","data":{"result":[]}}`),
		"may be partial: a store is down":     answering(200, `{"status":"success","warnings":["a store is down"]}`),
		"EOF":                                 func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"did not answer in time": func(_ http.ResponseWriter, r *http.Request) {
			_ = r.ParseForm() // the server sees a client leave only once the body is read
			<-r.Context().Done()
		},
	} {
		web, s := httptest.NewServer(handler), newSite()
		settings := Settings{URL: strings.Replace(web.URL, "//", "//me:s3cr3t@", 1) + "/api/v1/?key=s3cr3t-too"}
		if strings.Contains(want, "in time") {
			settings.Timeout = 50 * time.Millisecond
		}
		p, err := New(settings)
		if err != nil {
			t.Fatal(err)
		}
		p.Read(t.Context(), s.Cluster, time.Hour).Apply(s.Cluster)
		web.Close()
		s.wantUnmeasured(t, want)
		if strings.Contains(s.MetricsUnread, "s3cr3t") || strings.Contains(s.MetricsUnread, "bWU6") {
			t.Errorf("a secret is in %q", s.MetricsUnread)
		}
	}
}

func TestATokenAndACAOpenTheServer(t *testing.T) {
	s := newSite()
	server := s.export(nil)
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cr3t" || !strings.HasPrefix(r.URL.Path, "/prom/api/v1/query") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		server.ServeHTTP(w, r)
	}))
	web.Config.ErrorLog = log.New(io.Discard, "", 0)
	web.StartTLS()
	defer web.Close()
	read := func(settings Settings) {
		settings.URL = web.URL + "/prom/"
		p, _ := New(settings)
		p.Read(t.Context(), s.Cluster, 0).Apply(s.Cluster)
	}
	roots := x509.NewCertPool()
	roots.AddCert(web.Certificate())
	read(Settings{Token: "s3cr3t"})
	s.wantUnmeasured(t, "KAFKA_METRICS_CA")
	read(Settings{Roots: roots})
	s.wantUnmeasured(t, "403")
	read(Settings{Token: "s3cr3t", Roots: roots})
	s.wantMeasured(t)
}

func TestABadURLIsNotQuoted(t *testing.T) {
	for _, address := range []string{
		"me:s3cr3t@prometheus:9090", "http://me:s3cr3t@prom etheus", "http://me:12/s3cr3t@prometheus", "ftp://s3cr3t",
		"http://me:s3cr3t%zz@prometheus",
	} {
		if _, err := New(Settings{URL: address}); err == nil || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestALookbackThatFailsHalfwayIsPartial(t *testing.T) {
	s := newSite()
	server := s.export(nil)
	c := s.read(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if end := r.FormValue("end"); end != "" && end < fmt.Sprint(server.Now-day/2) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		server.ServeHTTP(w, r)
	}), Settings{})
	if !strings.Contains(c.MetricsUnread, "whole lookback") || c.HasCPUCosts() {
		t.Errorf("got %q", c.MetricsUnread)
	}
	wantNear(t, "the reads", s.partition("orders").BytesOutPerSec, 2*mB, 0.01)
}

package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kafka/internal/testkit/fakeprom"
)

func TestRatesComeFromPrometheusAndItsFailureIsSurvived(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, preferably(kraft))
	c.createTopic("orders", 100*kB, ids{1, 2})
	fake := &fakeprom.Server{Now: time.Now().Unix()}
	for _, node := range c.Brokers() {
		target := fakeprom.Labels{"instance": node.Addr()}
		fake.Add("kafka_server_brokertopicmetrics_bytesin_total", target, fakeprom.Steady(0))
		fake.Add("process_cpu_seconds_total", target, fakeprom.Steady(0.25))
	}
	orders := fakeprom.Labels{"instance": c.Node(1).Addr(), "topic": "orders"}
	fake.Add("kafka_server_brokertopicmetrics_bytesin_total", orders, fakeprom.Steady(1000))
	fake.Add("kafka_server_brokertopicmetrics_bytesout_total", orders, fakeprom.Steady(3000))
	var requests atomic.Int64
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.Header.Get("Authorization") != "Bearer s3cr3t" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fake.ServeHTTP(w, r)
	}))
	defer web.Close()

	c.env["KAFKA_METRICS_URL"] = web.URL
	c.kafka("plan").wantCode(0)
	must(t, same("requests without --traffic", requests.Load(), 0))

	withPassword := strings.Replace(web.URL, "//", "//me:s3cr3t@", 1)
	refused := c.startKafka("plan", "--traffic", "--verbose", "--metrics-url", withPassword)
	c.env["KAFKA_METRICS_TOKEN_FILE"] = c.writeFile("token", "\ufeffs3cr3t\r\n")
	snapshot, capacity := c.startKafka("snapshot", "--traffic"), c.startKafka("capacity")
	failed := refused.wait().wantCode(0).wantWords("401 Unauthorized", "come from the logs")
	if strings.Contains(failed.stdout+failed.stderr, "s3cr3t") {
		t.Error("the password is in the output")
	}
	got := ratesIn(snapshot.wait().wantCode(0))["orders"]
	must(t, same("the rates", fmt.Sprint(got.In, got.Out), "1000 3000"))
	capacity.wait().wantWords("0.25 cores", "no good fit").wantNoWords("readers that commit no offsets")
}

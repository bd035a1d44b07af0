package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"kafka/internal/testkit/localkafka"
)

const reportEvery = 3 * time.Second

// report is what Apache's producer measured in the interval that ended at the given time.
type report struct {
	ended       time.Time
	mean, worst float64 // in milliseconds
}

// producer is kafka-producer-perf-test.sh, so that the figures are a Java client's and not our own.
type producer struct {
	reports chan report
	stop    func()
}

// Java writes a decimal comma in some locales.
var reportLine = regexp.MustCompile(`(\d+)[.,](\d+) ms avg latency, (\d+)[.,]\d+ ms max latency`)

func startProducer(ctx context.Context, release *localkafka.Release, bootstrap string) (*producer, error) {
	ctx, cancel := context.WithCancel(ctx)
	cmd := release.Tool(ctx, localkafka.Quick, "producer-perf-test", "--bootstrap-server", bootstrap,
		"--topic", "orders", "--num-records", "1000000", "--record-size", "1000", "--throughput", "50",
		"--reporting-interval", fmt.Sprint(reportEvery.Milliseconds()),
		"--command-property", "acks=all", "batch.size=0")
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, fmt.Errorf("kafka-producer-perf-test.sh: %w", err)
	}
	p := &producer{reports: make(chan report, longest/reportEvery), stop: cancel}
	go func() {
		defer close(p.reports)
		p.read(output)
		_ = cmd.Wait() // it ends only by being killed, and await notices an early end
	}()
	return p, nil
}

func (p *producer) read(output io.Reader) {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if figures := reportLine.FindStringSubmatch(lines.Text()); figures != nil {
			mean, _ := strconv.ParseFloat(figures[1]+"."+figures[2], 64)
			worst, _ := strconv.ParseFloat(figures[3], 64)
			p.reports <- report{time.Now(), mean, worst}
		}
	}
}

// await returns the reports that have piled up, and as many more.
func (p *producer) await(more int) ([]report, error) {
	var reports []report
	for range len(p.reports) + more {
		next, running := <-p.reports
		if !running {
			return nil, fmt.Errorf("kafka-producer-perf-test.sh ended after %d reports", len(reports))
		}
		reports = append(reports, next)
	}
	return reports, nil
}

// printLatency draws each report, and marks those that overlap the rebalance.
func printLatency(reports []report, began, ended time.Time) {
	const width = 40
	scale := 100.0 // so that a few milliseconds of noise do not fill the chart
	for _, r := range reports {
		scale = max(scale, r.worst)
	}
	fmt.Printf("\n%5s  %-11s  %8s  %8s\n", "TIME", "PHASE", "MEAN", "SLOWEST")
	for _, r := range reports {
		phase := "rebalancing"
		if r.ended.Before(began) {
			phase = "before"
		} else if r.ended.Add(-reportEvery).After(ended) {
			phase = "after"
		}
		fmt.Printf("%4.0fs  %-11s  %5.1f ms  %5.0f ms  %s\n", r.ended.Sub(began).Seconds(), phase, r.mean, r.worst,
			strings.Repeat("#", int(width*r.worst/scale)))
	}
}

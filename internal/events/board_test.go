package events

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"kafka/internal/ledger"
	"kafka/internal/lists"
)

var (
	ctx   = context.Background()
	start = time.Date(2026, 3, 14, 0, 0, 0, 0, time.UTC)
	down  = Fact{Kind: BrokerDown, Subject: "broker/3", Broker: new(int32(3)), Message: "broker 3 is down"}
)

func atOnce(Fact) time.Duration { return 0 }

func want(t *testing.T, what string, got, wanted any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(wanted) {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func kindsOf(facts []Fact) []Kind { return lists.Map(facts, func(f Fact) Kind { return f.Kind }) }

func TestABrokerThatFlapsAllMonthGivesFewEvents(t *testing.T) {
	const month = 30 * 24 * 60
	for period, most := range map[int]int{2: 8, 20: 8, 62: 1500, 400: 250} {
		var b board
		var all []Fact
		for minute := range month + 120 {
			seen := findings{verdict: atOnce}
			if minute%period == 0 && minute < month {
				seen.found = []Fact{down}
			}
			var told []Fact
			b, told = b.see(seen, start.Add(time.Duration(minute)*time.Minute))
			all = append(all, told...)
		}
		if len(all) < 8 || len(all) > most || all[len(all)-1].Kind != BrokerUp {
			t.Errorf("every %d minutes: %d events, and the last is %v", period, len(all), all[len(all)-1])
		}
	}
}

func TestAnOldObservationContradictsNoNewerOne(t *testing.T) {
	var b board
	see := func(second int, found ...Fact) []Kind {
		var told []Fact
		b, told = b.see(findings{found, atOnce, 10 * time.Second}, start.Add(time.Duration(second)*time.Second))
		return kindsOf(told)
	}
	want(t, "what is told", [][]Kind{see(0, down), see(5), see(30), see(35, down), see(60, down)},
		"[[broker_down] [] [broker_up] [] [broker_down]]")
}

func TestAFullBoardHasRoomForACall(t *testing.T) {
	var b board
	for i := range 1000 {
		junk := Fact{Kind: BrokerDown, Subject: fmt.Sprint(i), Message: strings.Repeat("x", 5000)}
		b.Conditions = append(b.Conditions, condition{Fact: junk, Since: start})
	}
	undecided := func(Fact) time.Duration { return Undecided }
	seen := findings{found: []Fact{{Kind: NeedsPerson, Subject: "hold/loss"}}, verdict: undecided}
	b, told := b.see(seen, start)
	_, again := b.see(seen, start.Add(time.Minute))
	want(t, "told, told again, and it fits", []any{kindsOf(told), again, len(ledger.JSON(b)) < ledger.MostNoteBytes},
		"[[needs_person] [] true]")
}

type files map[string][]byte

func (f files) ReadFile(name string) ([]byte, error) { return f[name], nil }

func (f files) WriteFile(name string, data []byte) error {
	if f == nil {
		return fs.ErrPermission
	}
	f[name] = data
	return nil
}

func TestAHostTellsOfAnOutageAtMostHourly(t *testing.T) {
	outage := []Fact{OfOutage("kafka-1", errors.New("no broker answers"))}
	for name, test := range map[string]struct {
		dir      func(kept files) files
		isOut    func(minute int) bool
		posts    string
		mailings int
	}{
		"it lasts": {func(kept files) files { return kept }, func(m int) bool { return m > 0 && m < 150 },
			"[outage outage outage outage_ended]", 4},
		"it comes and goes": {func(kept files) files { return kept }, func(m int) bool { return m < 59 && m%2 == 1 },
			"[outage outage_ended]", 2},
		"the host forgets":      {func(files) files { return files{} }, func(int) bool { return true }, "[]", 180},
		"the host cannot write": {func(files) files { return nil }, func(int) bool { return true }, "[]", 180},
	} {
		kept, mailings := files{}, 0
		var posts []Kind
		for minute := range 180 {
			host := Host{Files: test.dir(kept), File: "a", Post: func(_ context.Context, e Event) error {
				if minute < 3 {
					return ErrWebhook
				}
				posts = append(posts, e.Kind)
				return nil
			}}
			found := lists.Filter(outage, func(Fact) bool { return test.isOut(minute) })
			told, _ := host.Tell(ctx, found, atOnce, start.Add(time.Duration(minute)*time.Minute))
			mailings += len(told)
		}
		want(t, name, []any{posts, mailings}, []any{test.posts, test.mailings})
	}
}

func TestMarksAreToldAsTheyComeAndGo(t *testing.T) {
	facts := ofMarks([]byte(`{"retiring":{"3":{},"4":{}},"bars":[{"kind":"demoted","broker":1}]}`),
		[]byte(`{"gone":[3],"bars":[{"kind":"demoted","broker":1,"by":"another"},{"kind":"removed","broker":2},
			{"kind":"removed","broker":5,"log_dir":"/a"}]}`))
	want(t, "the messages", strings.Join(lists.Map(facts, func(f Fact) string { return f.Message }), "; "),
		"broker 3 is retired, and has left the cluster; broker 4 is no longer marked as retiring; "+
			"broker 2 is marked as removed; log dir 5:/a is marked as removed")
}

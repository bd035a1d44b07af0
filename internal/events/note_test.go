package events

import "testing"

func TestANoteIsToldOnlyWithItsOwnBrokersReturn(t *testing.T) {
	const three, thirty = "broker 3 is back, and has old logs", "broker 30 is back, and has old logs"
	back := Fact{Kind: BrokerUp, Broker: new(int32(3)), Message: "broker 3 is back, after 5m"}
	told := Sight{Notes: []string{thirty, three}}.withNote(back)
	if told.Message != "broker 3 is back, after 5m, and has old logs" {
		t.Errorf("got %q", told.Message)
	}
	if !told.Repeats(three) || told.Repeats(thirty) || back.Repeats(three) {
		t.Errorf("%q must repeat the note of broker 3 alone, and only once it has been added", told.Message)
	}
}

package console

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/internal/events"
	"kafka/internal/exit"
)

// Webhook returns the one that --notify-url or the environment names, or nil. Only a bad flag is a usage error.
func Webhook(c *cli.Context) (*events.Webhook, error) {
	const variable = "KAFKA_NOTIFY_URL"
	if c.IsSet("notify-url") {
		hook, err := events.NewWebhook(strings.TrimSpace(c.String("notify-url")))
		if err != nil {
			return nil, exit.Usage.Errorf("--notify-url: %w", err)
		}
		return hook, nil
	}
	address, err := secret(variable)
	if address == "" || err != nil {
		return nil, err
	}
	hook, err := events.NewWebhook(address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	return hook, nil
}

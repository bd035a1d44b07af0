package console

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/urfave/cli/v2"

	"kafka/internal/connect/security"
	"kafka/internal/exit"
	"kafka/internal/formats/textfile"
	"kafka/internal/load/metrics"
)

// MetricsFlags are for every command that reads rates. Secrets have no flag, since others can see a command line.
func MetricsFlags() []cli.Flag {
	flag := func(name, usage string) cli.Flag {
		return &cli.StringFlag{Category: "Prometheus:", Name: name, Usage: usage,
			Action: func(c *cli.Context, _ string) error { return needsLiveRates(c, name) }}
	}
	return []cli.Flag{
		flag("metrics-url", "read traffic and CPU from this `URL`"),
		flag("metrics-selector", "only series with these `LABELS`: env=prod,..."),
		flag("metrics-brokers", "a label's value for each broker: `ID=VALUE`"),
	}
}

// Prometheus returns the server that the flags or the environment name, or nil. It contacts nothing.
func Prometheus(c *cli.Context) (*metrics.Prometheus, error) {
	// setting returns a flag's value or else its variable's, and the name to blame for it.
	setting := func(flag string) (value, name string) {
		if c.IsSet(flag) {
			return c.String(flag), "--" + flag
		}
		name = "KAFKA_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
		return strings.TrimSpace(os.Getenv(name)), name
	}
	address, addressName := setting("metrics-url")
	if address == "" && (c.IsSet("metrics-selector") || c.IsSet("metrics-brokers")) {
		return nil, exit.Usage.Errorf("--metrics-selector and --metrics-brokers need --metrics-url or KAFKA_METRICS_URL")
	} else if address == "" {
		return nil, nil
	}
	s := metrics.Settings{URL: address, Timeout: c.Duration("timeout")}
	var err error
	if text, name := setting("metrics-selector"); text != "" {
		if s.Selector, err = metrics.ParseSelector(text); err != nil {
			return nil, exit.Usage.Errorf("%s: %w", name, err)
		}
	}
	text, name := setting("metrics-brokers")
	if s.Brokers, err = parseMapping(text); err != nil {
		return nil, exit.Usage.Errorf("%s: %w", name, err)
	}
	if err := readSecrets(&s); err != nil {
		return nil, exit.With(exit.BadInput, err)
	}
	p, err := metrics.New(s)
	if err != nil {
		return nil, exit.Usage.Errorf("%s: %w", addressName, err)
	}
	return p, nil
}

func parseMapping(text string) (map[int32]string, error) {
	mapping := map[int32]string{}
	for _, item := range CommaList(text) {
		number, value, _ := strings.Cut(item, "=")
		id, err := strconv.ParseUint(strings.TrimSpace(number), 10, 31)
		switch value = strings.TrimSpace(value); {
		case err != nil || value == "":
			return nil, fmt.Errorf("%q is not ID=VALUE, such as 1=10.0.0.5:9404", item)
		case mapping[int32(id)] != "":
			return nil, fmt.Errorf("broker %d is named twice", id)
		}
		mapping[int32(id)] = value
	}
	return mapping, nil
}

func readSecrets(s *metrics.Settings) (err error) {
	s.User = os.Getenv("KAFKA_METRICS_USER")
	if s.Token, err = secret("KAFKA_METRICS_TOKEN"); err != nil {
		return err
	}
	if s.Password, err = secret("KAFKA_METRICS_PASSWORD"); err != nil {
		return err
	}
	if authorities := strings.TrimSpace(os.Getenv("KAFKA_METRICS_CA")); authorities != "" {
		if s.Roots, err = security.Authorities(authorities); err != nil {
			return fmt.Errorf("KAFKA_METRICS_CA: %w", err)
		}
	}
	return nil
}

// secret returns a variable's value, or the text of the file that the variable with _FILE names.
func secret(name string) (string, error) {
	const limit = 1 << 20
	value, file := os.Getenv(name), os.Getenv(name+"_FILE")
	if value != "" && file != "" {
		return "", fmt.Errorf("both %s and %[1]s_FILE are set; unset one of them", name)
	}
	if file != "" {
		name += "_FILE"
		text, err := textfile.Read(file, limit)
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		value = string(text)
	}
	value = strings.TrimSpace(value)
	if strings.ContainsFunc(value, unicode.IsControl) || file != "" && value == "" {
		return "", fmt.Errorf("%s must hold the secret alone, on one line", cmp.Or(file, name))
	}
	return value, nil
}

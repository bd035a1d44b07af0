// Package metrics reads the brokers' traffic and CPU from Prometheus, and gives them to an observation.
package metrics

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"kafka/internal/connect/security"
	"kafka/internal/formats/units"
)

// mostAnswerBytes is far above the answer to any query of ours.
const mostAnswerBytes = 256 << 20

// Settings say where Prometheus is, and which of its series are the cluster's.
type Settings struct {
	URL                   string
	Token, User, Password string
	// Roots is nil for the system's authorities.
	Roots    *x509.CertPool
	Selector Selector
	// Brokers gives some brokers the value of a label that tells their series from the others'.
	Brokers map[int32]string
	// Timeout is for finding the series and reading their latest rates.
	Timeout time.Duration
}

// Prometheus is a server that has not been contacted yet.
type Prometheus struct {
	Settings
	base *url.URL
	web  *http.Client
}

// New checks the settings. Its errors never quote the URL, which may hold a secret.
func New(s Settings) (*Prometheus, error) {
	base, err := url.Parse(strings.TrimSpace(s.URL))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" {
		return nil, errors.New("it is not an http or https URL, such as http://prometheus:9090")
	}
	// A password with a bare / ? or # parses as part of the path, which messages show.
	if strings.Contains(base.Path+base.Fragment, "@") || base.User == nil && strings.Contains(base.RawQuery, "@") {
		return nil, errors.New("it has an @ after its host; give the password in KAFKA_METRICS_PASSWORD")
	}
	if base.User != nil {
		password, _ := base.User.Password()
		s.User, s.Password = cmp.Or(s.User, base.User.Username()), cmp.Or(s.Password, password)
	}
	switch {
	case s.Token != "" && s.User != "":
		return nil, errors.New("it has both a bearer token and a user; give one of them")
	case s.Password != "" && s.User == "":
		return nil, errors.New("it has a password and no user; set KAFKA_METRICS_USER")
	}
	base.User, base.Fragment, base.RawPath = nil, "", ""
	for _, page := range []string{"/", "/query", "/graph", "/api/v1"} {
		base.Path = strings.TrimSuffix(base.Path, page)
	}
	s.URL = base.Scheme + "://" + base.Host + base.Path
	return &Prometheus{Settings: s, base: base, web: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: s.Roots}},
		// The secrets go to the address that was given and to no other.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// String is the address without its secrets.
func (p *Prometheus) String() string { return p.URL }

// A series has one Value or many Values, by the kind of query.
type series struct {
	Labels labels  `json:"metric"`
	Value  point   `json:"value"`
	Values []point `json:"values"`
}

// A point's value is NaN where it is no rate or size. Its time is in Unix seconds.
type point struct{ time, value float64 }

func (p *point) UnmarshalJSON(text []byte) (err error) {
	var pair [2]json.RawMessage
	if err = json.Unmarshal(text, &pair); err != nil {
		return err
	}
	if p.time, err = strconv.ParseFloat(string(pair[0]), 64); err != nil {
		return err
	}
	p.value, err = strconv.ParseFloat(strings.Trim(string(pair[1]), `"`), 64)
	if p.value < 0 || p.value > 1e18 {
		p.value = math.NaN()
	}
	return err
}

// query evaluates an expression now, by the server's clock.
func (p *Prometheus) query(ctx context.Context, expression string) ([]series, error) {
	return p.ask(ctx, "query", url.Values{"query": {expression}})
}

// queryRange evaluates an expression at each step. Times are in Unix seconds.
func (p *Prometheus) queryRange(ctx context.Context, expression string, start, end, step int64) ([]series, error) {
	number := func(n int64) []string { return []string{strconv.FormatInt(n, 10)} }
	return p.ask(ctx, "query_range",
		url.Values{"query": {expression}, "start": number(start), "end": number(end), "step": number(step)})
}

func (p *Prometheus) ask(ctx context.Context, endpoint string, form url.Values) ([]series, error) {
	address := p.base.JoinPath("api/v1", endpoint).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, p.unreachable(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if p.Token != "" {
		request.Header.Set("Authorization", "Bearer "+p.Token)
	} else if p.User != "" {
		request.SetBasicAuth(p.User, p.Password)
	}
	response, err := p.web.Do(request)
	if err != nil {
		return nil, p.unreachable(err)
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Status, Error string
		Warnings      []string
		Data          struct{ Result []series }
	}
	err = json.NewDecoder(io.LimitReader(response.Body, mostAnswerBytes)).Decode(&answer)
	status := strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode)))
	switch code := response.StatusCode; {
	case ctx.Err() != nil:
		return nil, p.unreachable(ctx.Err())
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return nil, fmt.Errorf("it answered %s; check KAFKA_METRICS_TOKEN, or KAFKA_METRICS_USER and "+
			"KAFKA_METRICS_PASSWORD", status)
	case code/100 == 3:
		return nil, fmt.Errorf("it answered %s, and redirects are not followed; give the final URL", status)
	case answer.Error != "":
		return nil, fmt.Errorf("it answered %s: %s", status, p.quote(answer.Error))
	case code != http.StatusOK:
		return nil, fmt.Errorf("it answered %s", status)
	case err != nil || answer.Status != "success":
		return nil, errors.New("its answer is not that of Prometheus' HTTP API; check the URL")
	}
	for _, warning := range answer.Warnings {
		if !strings.HasPrefix(warning, "PromQL ") { // those are about a metric's name, and the rest about missing data
			return nil, fmt.Errorf("its answer may be partial: %s", p.quote(warning))
		}
	}
	return answer.Data.Result, nil
}

func (p *Prometheus) unreachable(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the wrapper quotes the URL
	}
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return errors.New("its certificate is from an unknown authority; name that one's file in KAFKA_METRICS_CA")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("it did not answer in time")
	}
	return errors.New(p.quote(err.Error()))
}

// quote makes another's words safe to print. A proxy may echo what it was sent.
func (p *Prometheus) quote(text string) string {
	secrets := []string{p.Token, p.base.RawQuery}
	if p.User != "" {
		// A user without a password is a token.
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(p.User+":"+p.Password)),
			cmp.Or(p.Password, p.User))
	}
	for _, values := range p.base.Query() {
		secrets = append(secrets, values...)
	}
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, security.Hidden)
		}
	}
	return units.Printable(fmt.Sprintf("%.200s", strings.Join(strings.Fields(text), " ")))
}

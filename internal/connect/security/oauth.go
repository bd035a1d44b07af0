package security

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const (
	extensionPrefix = "extension_"
	bearerRetriever = "JwtBearerJwtRetriever"
	bearerGrant     = "urn:ietf:params:oauth:grant-type:jwt-bearer"
	bearerAssertion = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
	maxAnswerBytes  = 1 << 20
)

// oauthClient says where an OAUTHBEARER token comes from.
type oauthClient struct {
	// given is a token that needs no endpoint.
	given credential

	endpoint, id, secret, scope, audience string
	urlEncode                             bool
	assertion                             assertion
	// assertionIsGrant is set if the assertion is traded for the token, and does not just stand in for the secret.
	assertionIsGrant bool

	extensions map[string]string
	trust      Settings // for the endpoint, which the brokers' truststore does not cover
}

// credential is a text, or a file that something else keeps fresh.
type credential struct{ text, file string }

func (c credential) isSet() bool { return c != credential{} }

func (c credential) read() (string, error) {
	if c.file == "" {
		return c.text, nil
	}
	text, err := readFile(c.file)
	return strings.TrimSpace(string(text)), err
}

// oauthClient gathers Apache's spellings, old and new, and those of Strimzi's login handler.
func (s Settings) oauthClient(login Login) oauthClient {
	options := login.Options
	client := oauthClient{
		given:            credential{options["oauth.access.token"], options["oauth.access.token.location"]},
		endpoint:         cmp.Or(s.Get(KeyTokenEndpoint), options["oauth.token.endpoint.uri"]),
		id:               cmp.Or(s.Get(KeyClientID), options["clientId"], options["oauth.client.id"]),
		secret:           cmp.Or(s.Get(KeyClientSecret), options["clientSecret"], options["oauth.client.secret"]),
		scope:            cmp.Or(s.Get(KeyScope), options["scope"], options["oauth.scope"]),
		audience:         options["oauth.audience"],
		urlEncode:        isTrue(s.Get(KeyURLEncode)),
		assertion:        s.assertion(login),
		assertionIsGrant: className(s.Get(KeyRetriever)) == bearerRetriever,
		extensions:       map[string]string{},
		trust:            Settings{},
	}
	if u, err := url.Parse(client.endpoint); err == nil && u.Scheme == "file" {
		client.given.file = cmp.Or(u.Path, u.Opaque)
	}
	for name, value := range options {
		option := strings.TrimPrefix(name, "oauth.")
		if extension, ok := strings.CutPrefix(name, extensionPrefix); ok {
			client.extensions[extension] = value
		} else if extension, ok := strings.CutPrefix(option, "sasl.extension."); ok {
			client.extensions[extension] = value
		} else if strings.HasPrefix(option, "ssl.truststore.") {
			client.trust[option] = Setting{Value: value, Source: s[KeyJAAS].Source}
		}
	}
	return client
}

func (c oauthClient) check() error {
	switch u, err := url.Parse(c.endpoint); {
	case c.given.isSet():
		return nil
	case err != nil || (u.Scheme != "http" && u.Scheme != "https"):
		return fmt.Errorf("OAUTHBEARER needs %s, an http, https or file URL", KeyTokenEndpoint)
	case c.usesAssertion():
		return c.assertion.check()
	case c.id == "" || c.secret == "":
		return fmt.Errorf("OAUTHBEARER needs clientId and clientSecret in %s, or %s and %s, or an assertion (%s)",
			KeyJAAS, KeyClientID, KeyClientSecret, KeyAssertionKey)
	}
	return nil
}

// usesAssertion follows Kafka, where an issuer or a ready assertion outranks a secret.
func (c oauthClient) usesAssertion() bool {
	a := c.assertion
	return c.assertionIsGrant || a.ready.isSet() || a.settings.Get(keyIssuer) != "" ||
		(c.secret == "" && a.settings.Get(KeyAssertionKey) != "")
}

func (c oauthClient) mechanism() (sasl.Mechanism, error) {
	roots, err := c.trust.roots()
	if err == nil && !c.given.isSet() {
		_, err = c.request() // a key that cannot sign is a fault of the settings
	}
	if err != nil {
		return nil, err
	}
	web := &http.Client{
		Transport: kafkaDialect{c, &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true,
			TLSClientConfig: &tls.Config{RootCAs: roots}}},
		// The secret goes to the address that was configured and to no other.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	tokens := renewing[string]{fetch: func(ctx context.Context) (string, time.Time, error) {
		return c.fetch(context.WithValue(ctx, oauth2.HTTPClient, web))
	}}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := tokens.get(ctx)
		if err != nil {
			err = fmt.Errorf("no OAuth token from %s: %w", cmp.Or(c.given.file, showURL(c.endpoint)), err)
			return oauth.Auth{}, &LoginError{Err: err}
		}
		return oauth.Auth{Token: token, Extensions: c.extensions}, nil
	}), nil
}

func (c oauthClient) fetch(ctx context.Context) (string, time.Time, error) {
	if c.given.isSet() {
		token, err := c.given.read()
		return token, time.Time{}, err
	}
	request, err := c.request()
	if err != nil {
		return "", time.Time{}, err
	}
	token, err := request.Token(ctx)
	if err != nil {
		return "", time.Time{}, c.withoutSecrets(err)
	}
	return token.AccessToken, token.Expiry, nil
}

// request is made anew each time, since an assertion soon expires.
func (c oauthClient) request() (*clientcredentials.Config, error) {
	form := url.Values{}
	request := &clientcredentials.Config{TokenURL: c.endpoint, Scopes: strings.Fields(c.scope),
		EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams}
	if c.audience != "" {
		form.Set("audience", c.audience)
	}
	if !c.usesAssertion() {
		request.ClientID, request.ClientSecret, request.AuthStyle = c.id, c.secret, oauth2.AuthStyleInHeader
		return request, nil
	}
	signed, err := c.assertion.make(time.Now())
	if c.assertionIsGrant {
		form.Set("grant_type", bearerGrant)
		form.Set("assertion", signed)
	} else {
		request.ClientID = c.id
		form.Set("client_assertion_type", bearerAssertion)
		form.Set("client_assertion", signed)
	}
	return request, err
}

// withoutSecrets rewords the library's errors, which quote the whole URL or the whole answer.
func (c oauthClient) withoutSecrets(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return err
	}
	code, proof := firstWord(refused.ErrorCode), "assertion"
	if !c.usesAssertion() {
		code, proof = strings.ReplaceAll(code, c.secret, Hidden), "secret"
	}
	return fmt.Errorf("it answered %.80q to the client %q; check the client's id, %s and scope",
		strings.TrimSpace(refused.Response.Status+" "+code), c.id, proof)
}

// kafkaDialect departs from the OAuth standard where Kafka's client does: it sends the secret without URL
// encoding unless told to, takes every answer for JSON, and makes do with an ID token.
type kafkaDialect struct {
	client oauthClient
	next   http.RoundTripper
}

func (d kafkaDialect) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Accept", "application/json")
	if !d.client.usesAssertion() && !d.client.urlEncode {
		request.SetBasicAuth(d.client.id, d.client.secret)
	}
	response, err := d.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func(body io.Closer) { _ = body.Close() }(response.Body)
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return nil, err
	}
	response.Header.Set("Content-Type", "application/json")
	response.Body = io.NopCloser(bytes.NewReader(withIDToken(answer)))
	return response, nil
}

// withIDToken returns the answer with its id_token as the access_token, if it has no other.
func withIDToken(answer []byte) []byte {
	var fields map[string]any
	if json.Unmarshal(answer, &fields) != nil || fields["id_token"] == nil {
		return answer
	}
	if access, _ := fields["access_token"].(string); strings.TrimSpace(access) != "" {
		return answer
	}
	fields["access_token"] = fields["id_token"]
	answer, _ = json.Marshal(fields) // it came from JSON
	return answer
}

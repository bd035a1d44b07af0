package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"
)

// document is a JSON value inside a file that may hold other text too.
type document struct {
	Value
	proposed bool // Apache's --generate labelled it as the new assignment
}

var (
	// A brace in a title or a shell prompt opens no document unless a quoted key follows it.
	opensDocument = regexp.MustCompile(
		`^(\[\s*)?\{\s*(["'“”„‘’]|\\"|//|/\*|#|\}|\w+\s*:\s*[\[\d"]|[^\x00-\x7f])`)
	looseJSON     = regexp.MustCompile(`^([\]}]|"\w+"\s*:)`)
	proposedLabel = regexp.MustCompile(`(?i)proposed\s+partition\s+reassignment`)
)

// lookAhead bounds what the patterns above see, which keeps the search linear.
const lookAhead = 200

// locate finds the one document that counts, and leaves it as standard JSON.
func (f *File) locate() (Value, error) {
	var docs []document
	proseStart, err := f.scan(func(doc document) bool {
		docs = append(docs, doc)
		return len(docs) <= 2
	})
	if err != nil {
		return Value{}, err
	}
	return f.choose(docs, proseStart)
}

// scan yields each document as standard JSON, and returns where the text after the last one starts.
func (f *File) scan(yield func(document) bool) (proseStart int, _ error) {
	lineIsBlank := true
	for at := 0; at < len(f.text); {
		c, ahead := f.text[at], f.text[at:min(at+lookAhead, len(f.text))]
		switch {
		case c == '\n' || c == '\r':
			lineIsBlank = true
		case c == ' ' || c == '\t' || c == ',':
		case lineIsBlank && commentLength(f.text[at:]) > 0:
			at += commentLength(f.text[at:])
			continue
		case (c == '{' || c == '[') && opensDocument.Match(ahead), c == '{' && lineIsBlank:
			end := standardize(f.text, at)
			doc := document{Value{f.text[at:end], at}, proposedLabel.Match(f.text[proseStart:at])}
			if !json.Valid(doc.Raw) {
				return 0, f.refuseSyntax(doc.Value)
			}
			if !yield(doc) {
				return end, nil
			}
			at, proseStart, lineIsBlank = end, end, true
			continue
		case lineIsBlank && (c == '"' || c == ']' || c == '}') && looseJSON.Match(ahead):
			return 0, f.refuseAt(at, "broken JSON: %s is outside the outer braces; "+
				"check that the brackets pair up", Excerpt(firstLine(ahead)))
		default:
			lineIsBlank = false
		}
		at++
	}
	return proseStart, nil
}

func (f *File) choose(docs []document, proseStart int) (Value, error) {
	switch {
	case len(bytes.TrimSpace(f.text)) == 0:
		return Value{}, f.Refuse(0, "the file is empty; expected %s", f.kind.Example)
	case len(docs) == 0:
		return Value{}, f.Refuse(0, "found no JSON; expected %s", f.kind.Example)
	case len(docs) == 1 && proposedLabel.Match(f.text[proseStart:]):
		return Value{}, f.refuseAt(proseStart+proposedLabel.FindIndex(f.text[proseStart:])[0],
			"no plan follows the \"Proposed\" heading; paste the whole output of --generate")
	case len(docs) == 1, len(docs) == 2 && docs[0].proposed && !docs[1].proposed:
		return docs[0].Value, nil
	case len(docs) == 2 && docs[1].proposed && !docs[0].proposed:
		return docs[1].Value, nil
	}
	return Value{}, f.refuseAt(docs[1].at,
		"a second JSON document starts here, and nothing says which one counts; keep one %s in a file", f.kind.Name)
}

// standardize blanks the comments and trailing commas of the value that opens
// at start, and returns where it ends. Offsets and line breaks stay as they were.
func standardize(text []byte, start int) int {
	depth, last, afterValue := 0, start, false // last is the latest byte that meant something
	for at := start; at < len(text); at++ {
		switch text[at] {
		case ' ', '\t', '\r', '\n':
			continue
		case '/', '#':
			if n := commentLength(text[at:]); n > 0 {
				for i, c := range text[at : at+n] {
					if c != '\n' {
						text[at+i] = ' '
					}
				}
				at += n - 1
				continue
			}
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case ',':
			afterValue = text[last] != '[' && text[last] != '{'
		case '{', '[':
			depth++
		case '}', ']':
			if text[last] == ',' && afterValue {
				text[last] = ' '
			}
			if depth--; depth == 0 {
				return at + 1
			}
		}
		last = at
	}
	return len(text)
}

// commentLength returns the length of the comment that text starts with, or 0.
func commentLength(text []byte) int {
	switch {
	case text[0] == '#', bytes.HasPrefix(text, []byte("//")):
		return len(firstLine(text))
	case bytes.HasPrefix(text, []byte("/*")):
		if end := bytes.Index(text[2:], []byte("*/")); end >= 0 {
			return end + 4
		}
		return len(text)
	}
	return 0
}

func firstLine(text []byte) []byte {
	if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
		return text[:end]
	}
	return text
}

// refuseSyntax reports the first syntax error of a document, by its likely cause.
func (f *File) refuseSyntax(doc Value) error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(doc.Raw, new(json.RawMessage)))
	if !ok || strings.Contains(syntax.Error(), "unexpected end") {
		return f.refuseAt(doc.at+len(bytes.TrimSpace(doc.Raw)),
			"broken JSON: it ends before its brackets close; was the file cut short?")
	}
	at := doc.at + max(int(syntax.Offset)-1, 0)
	lineStart := bytes.LastIndexByte(f.text[:at], '\n') + 1
	near := firstLine(f.text[max(lineStart, at-20):min(at+20, len(f.text))])
	cause := syntax.Error()
	switch r, _ := utf8.DecodeRune(f.text[at:]); {
	case bytes.ContainsAny(near, "“”„‘’"):
		cause = `curly quotes, as a word processor writes them; replace them with straight ones (")`
	case r == '\'':
		cause = `single quotes; JSON needs double ones (")`
	case r == '\u00a0':
		cause = "a no-break space, as copied from a web page; replace it with a plain one"
	case r == '\n' || r == '\r':
		cause = "a line breaks inside quotes; close the quote, or join the lines if a terminal wrapped them"
	}
	return f.refuseAt(at, "broken JSON at column %d, near %s: %s",
		utf8.RuneCount(f.text[lineStart:at])+1, Excerpt(near), cause)
}

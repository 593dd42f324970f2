package ptx

import "strings"

// token is a word, a quoted string or one punctuation mark.
type token struct {
	text  string
	start int
	// newLine says that the token is the first on its line. A few directives end there.
	newLine bool
}

func (t token) end() int { return t.start + len(t.text) }

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' ||
		c == '_' || c == '$' || c == '%' || c == '.'
}

// lex splits PTX into tokens and drops the comments.
func lex(source string) []token {
	var tokens []token
	newLine := true
	for at := 0; at < len(source); {
		rest := source[at:]
		length := 1
		switch c := rest[0]; {
		case c <= ' ':
			newLine = newLine || c == '\n'
			at++
			continue
		case strings.HasPrefix(rest, "//"):
			at += lengthThrough(rest, 2, "\n")
			newLine = true
			continue
		case strings.HasPrefix(rest, "/*"):
			at += lengthThrough(rest, 2, "*/")
			continue
		case c == '"':
			length = lengthThrough(rest, 1, `"`)
		case isWordByte(c):
			length = wordLength(rest)
		}
		tokens = append(tokens, token{rest[:length], at, newLine})
		at += length
		newLine = false
	}
	return tokens
}

// lengthThrough returns the length of text up to and including the first closer
// after skip bytes, or all of it.
func lengthThrough(text string, skip int, closer string) int {
	if i := strings.Index(text[skip:], closer); i >= 0 {
		return skip + i + len(closer)
	}
	return len(text)
}

// wordLength also takes in the "::" of qualifiers such as ld.global.L2::128B.
func wordLength(text string) int {
	n := 0
	for n < len(text) {
		switch {
		case isWordByte(text[n]):
			n++
		case strings.HasPrefix(text[n:], "::"):
			n += 2
		default:
			return n
		}
	}
	return n
}

// join prints tokens on one line, with a space where the source had any gap.
func join(tokens []token) string {
	var b strings.Builder
	for i, t := range tokens {
		if i > 0 && t.start > tokens[i-1].end() && tokens[i-1].text != "(" && t.text != ")" && t.text != "," {
			b.WriteByte(' ')
		}
		b.WriteString(t.text)
	}
	return b.String()
}

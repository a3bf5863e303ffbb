// Package guess predicts how a text goes on from what followed the same tokens earlier in it, and says how likely that is.
// It does well on an answer that quotes or edits its prompt. The idea is known as prompt lookup decoding.
package guess

import "math/bits"

const (
	// longestMatch is where comparing stops. A longer match says little more about the next token.
	longestMatch = 32
	// mostPlaces is how many of the earlier places of a pair of tokens are compared, the latest first.
	mostPlaces = 64
	// memory is about how many outcomes a chance is the mean of.
	memory = 16
)

// chances has the probability that a match goes on for one more token, by the match's length: 2 or 3, 4 to 7, and so on.
type chances [5]float32

func (c *chances) of(length int) *float32 { return &c[bits.Len(uint(min(length, longestMatch)))-2] }

// firstChances hold until a text has shown its own.
var firstChances = chances{0.35, 0.55, 0.75, 0.85, 0.95}

// A Guesser follows one text.
type Guesser struct {
	text    []int32
	latest  map[[2]int32]int // for each pair of tokens, the place after its last occurrence
	earlier []int32          // for each such place, less 1, the one before it with the same pair, or 0

	// The length tokens before the place match are the same as the text's last. A length of 0 means no match.
	match, length int
	chances       chances
}

// New returns a guesser for what follows a prompt.
func New(prompt []int) *Guesser {
	g := &Guesser{latest: map[[2]int32]int{}, chances: firstChances}
	for _, token := range prompt {
		g.index(token)
	}
	g.search()
	return g
}

// Add appends a token. The guesser learns from each one, whether or not anybody has acted on its guess.
func (g *Guesser) Add(token int) {
	if g.length > 0 {
		chance := g.chances.of(g.length)
		if int(g.text[g.match]) == token {
			*chance += (1 - *chance) / memory
			g.match, g.length = g.match+1, min(g.length+1, longestMatch)
		} else {
			*chance -= *chance / memory
			g.length = 0
		}
	}
	g.index(token)
	g.search()
}

func (g *Guesser) index(token int) {
	g.text, g.earlier = append(g.text, int32(token)), append(g.earlier, 0)
	if end := len(g.text); end >= 2 {
		pair := [2]int32(g.text[end-2:])
		g.earlier[end-1], g.latest[pair] = int32(g.latest[pair]), end
	}
}

// search looks for a longer match than the present one.
func (g *Guesser) search() {
	end := len(g.text)
	place := end
	for tried := 0; tried < mostPlaces && place > 0 && g.length < longestMatch; tried++ {
		place = int(g.earlier[place-1])
		length := 0
		for length < min(place, longestMatch) && g.text[place-1-length] == g.text[end-1-length] {
			length++
		}
		if length > g.length {
			g.match, g.length = place, length
		}
	}
}

// Append adds the text's likely next tokens to dst: at most most, and only while the probability that all are right is above least.
func (g *Guesser) Append(dst []int, most int, least float32) []int {
	if g.length == 0 {
		return dst
	}
	chance, period := float32(1), len(g.text)-g.match
	for i := range most {
		chance *= *g.chances.of(g.length + i)
		if chance <= least {
			break
		}
		dst = append(dst, int(g.text[g.match+i%period])) // A match that runs into the text's end repeats.
	}
	return dst
}

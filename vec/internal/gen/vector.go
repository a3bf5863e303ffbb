package main

import (
	"fmt"
	"strings"
)

// A vector is one generated type. Its exported methods are for the templates.
type vector struct {
	Format string // Float16, BFloat16, Float32 or Float64
	Width  int
}

func (v vector) String() string {
	if v.Width == 1 {
		return v.Element()
	}
	return fmt.Sprintf("%sx%d", v.Format, v.Width)
}

// Element is the Go type of a lane.
func (v vector) Element() string {
	if v.IsPair() {
		return "half." + v.Format
	}
	return strings.ToLower(v.Format)
}

// Original is the type's name in CUDA or OpenCL.
func (v vector) Original() string {
	return fmt.Sprint(map[string]string{
		"Float16": "CUDA's half", "BFloat16": "CUDA's bfloat16", "Float32": "OpenCL's float", "Float64": "OpenCL's double",
	}[v.Format], v.Width)
}

// IsPair reports whether the lanes are 16 bits wide.
func (v vector) IsPair() bool { return strings.HasSuffix(v.Format, "16") }

// IsWide reports whether the type's fields are its halves, rather than its lanes.
func (v vector) IsWide() bool { return v.Width > 4 }

// Lo is the type of the first half, which for width 3 is the larger.
func (v vector) Lo() vector { return vector{v.Format, (v.Width + 1) / 2} }

// Hi is the type of the second half.
func (v vector) Hi() vector { return vector{v.Format, v.Width / 2} }

// Lanes returns the selector of each lane, such as "lo.hi.X".
func (v vector) Lanes() []string {
	if !v.IsWide() {
		return []string{"X", "Y", "Z", "W"}[:v.Width]
	}
	var lanes []string
	for _, half := range []string{"lo.", "hi."} {
		for _, lane := range v.Lo().Lanes() {
			lanes = append(lanes, half+lane)
		}
	}
	return lanes
}

// each fills in a lane's expression: $ stands for its selector and # for its index.
func (v vector) each(expression string) []string {
	var lanes []string
	for i, selector := range v.Lanes() {
		lanes = append(lanes, strings.NewReplacer("$", selector, "#", fmt.Sprint(i)).Replace(expression))
	}
	return lanes
}

// List returns the expression for each lane, between commas.
func (v vector) List(expression string) string { return strings.Join(v.each(expression), ", ") }

// Map returns the vector whose lanes are the expression. The halves are written
// out down to scalars, because the compiler would not inline that deep.
func (v vector) Map(expression string) string { return v.literal(v.each(expression)) }

// Part returns the half that starts at lane first, for a width up to 4.
func (v vector) Part(half vector, first int) string { return half.literal(v.each("a.$")[first:]) }

// Joined returns the vector made of the variables lo and hi.
func (v vector) Joined() string {
	if v.IsWide() || v.Width == 2 {
		return v.String() + "{lo, hi}"
	}
	hi := []string{"hi"}
	if v.Width == 4 {
		hi = v.Hi().each("hi.$")
	}
	return v.literal(append(v.Lo().each("lo.$"), hi...))
}

func (v vector) literal(lanes []string) string {
	if v.Width == 1 {
		return lanes[0]
	}
	var fields []string
	if v.IsWide() {
		fields = []string{v.Lo().literal(lanes), v.Hi().literal(lanes[v.Width/2:])}
	} else {
		for i, name := range v.Lanes() {
			fields = append(fields, name+": "+lanes[i])
		}
	}
	if line := strings.Join(fields, ", "); len(line) < 70 && !v.IsWide() {
		return v.String() + "{" + line + "}"
	}
	return v.String() + "{\n" + strings.Join(fields, ",\n") + ",\n}"
}

// fold combines lanes with a function of two, hi onto lo, until one is left.
func fold(function string, lanes []string) string {
	separator := ""
	for len(lanes) > 1 {
		lo := (len(lanes) + 1) / 2
		for i, hi := range lanes[lo:] {
			lanes[i] = fmt.Sprintf("%s(%s%s, %s%s)", function, separator, lanes[i], separator, hi)
		}
		if lanes = lanes[:lo]; len(lanes[0]) > 50 {
			separator = "\n"
		}
	}
	return lanes[0]
}

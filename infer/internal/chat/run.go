package chat

import (
	"context"
	"errors"
	"fmt"
)

// A template is a program from a stranger, so it has limits. The longest in common use have 20 KB.
// Those on a run grow with its input, so that a long conversation passes.
const (
	longestTemplate = 1 << 20
	longestName     = 256
	mostNames       = 1024 // in one scope
	deepestSyntax   = 100
	deepestRun      = 2000 // expressions, blocks, macros and values inside one another

	baseSteps, stepsPerByte   = 20_000_000, 64
	baseMemory, memoryPerByte = 32 << 20, 32 // all that a run allocates for values, whether or not it keeps them
	baseOutput, outputPerByte = 1 << 20, 16

	bytesPerStep = 16 // that a search or a comparison reads
	itemBytes    = 64 // an item of a list, with the value that it points to
	entryBytes   = 4 * itemBytes
)

// A failure unwinds the parser or the interpreter, as a panic that goes no further than compile or render.
type failure struct{ error }

func fail(format string, args ...any) {
	panic(failure{fmt.Errorf(format, args...)})
}

var errInternal = errors.New("a fault in the interpreter")

// catch turns a panic into an error that names the template's line. It must be deferred.
func catch(err *error, line *int) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = fmt.Errorf("line %d: %w", *line, cause.error)
	default:
		*err = fmt.Errorf("line %d: %w: %v", *line, errInternal, cause)
	}
}

// A run is one rendering of a program.
type run struct {
	ctx   context.Context
	scope *scope
	out   *builder
	line  int

	steps, maxSteps   int64
	memory, maxMemory int64
	nextCheck         int64 // the step at which to look at ctx again
	depth             int
}

func (p *program) render(ctx context.Context, given map[string]value, inputBytes int) (prompt text, err error) {
	size := int64(inputBytes)
	r := &run{ctx: ctx, line: 1, maxSteps: baseSteps + stepsPerByte*size, maxMemory: min(baseMemory+memoryPerByte*size, 1<<30)}
	defer catch(&err, &r.line)
	r.scope = newScope(&scope{names: given})
	for _, name := range p.declared {
		r.scope.set(name, undefined{name})
	}
	prompt, _ = r.capture(p.body, r.scope)
	if limit := baseOutput + outputPerByte*size; int64(len(prompt.s)) > limit {
		return text{}, fmt.Errorf("it gave %d bytes of text, and the limit is %d", len(prompt.s), limit)
	}
	return prompt, nil
}

// work counts steps.
func (r *run) work(steps int) {
	r.steps += int64(steps)
	if r.steps < r.nextCheck {
		return
	}
	if r.steps > r.maxSteps {
		fail("it passed the limit of %d steps", r.maxSteps)
	}
	if err := r.ctx.Err(); err != nil {
		panic(failure{err})
	}
	r.nextCheck = r.steps + 4096
}

// scan counts the work of reading s.
func (r *run) scan(s string) { r.work(1 + len(s)/bytesPerStep) }

// allocate counts memory, before it is taken.
func (r *run) allocate(count, bytesEach int) {
	bytes := int64(count) * int64(bytesEach)
	if bytes > r.maxMemory-r.memory {
		fail("it asked for %d bytes more, and passed the limit of %d bytes of memory", bytes, r.maxMemory)
	}
	r.memory += bytes
}

// enter and leave surround anything that recurses.
func (r *run) enter() {
	r.work(1)
	r.depth++
	if r.depth > deepestRun {
		fail("it passed the limit of %d levels of nesting", deepestRun)
	}
}

func (r *run) leave() { r.depth-- }

// A scope holds the names that a template, a macro or one pass of a loop has set.
type scope struct {
	names  map[string]value
	parent *scope
}

func newScope(parent *scope) *scope { return &scope{map[string]value{}, parent} }

func (s *scope) set(name string, v value) {
	s.names[name] = v
	if len(s.names) > mostNames {
		fail("it passed the limit of %d names in one scope", mostNames)
	}
}

func (r *run) lookup(name string) value {
	for s := r.scope; s != nil; s = s.parent {
		if v, ok := s.names[name]; ok {
			return v
		}
		r.work(1)
	}
	if f, ok := globals[name]; ok {
		return f
	}
	return undefined{name}
}

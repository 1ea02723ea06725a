package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"strings"
)

// asm collects the assembly of one family for one architecture. Its methods
// emit the same operation for either; X86 and ARM emit anything else.
type asm struct {
	neon      bool
	lines     []line
	functions []signature
	hotLoops  []hotLoop

	// The state of the function being written.
	offsets            map[string]int
	regs, vecs, labels int
}

type line struct {
	text string
	arm  bool // in ARM's syntax, still to be encoded
}

type hotLoop struct {
	name                   string
	from, to, multiplyAdds int
}

type signature struct {
	name, rest string
	params     []string
	returns    bool
}

func (s signature) call(suffix string) string {
	call := fmt.Sprintf("%s%s(%s)", s.name, suffix, strings.Join(s.params, ", "))
	if s.returns {
		return "return " + call
	}
	return call
}

// reg is a general register. It prints as AX on amd64 and as x0 on arm64.
type reg string

// goName is the register's name in Go's assembler.
func (r reg) goName() string { return strings.Replace(string(r), "x", "R", 1) }

// W is the low half of an arm64 register.
func (r reg) W() string { return "w" + string(r[1:]) }

var x86Regs = []reg{"BX", "CX", "DX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"}

// Temp is a general register that any helper may overwrite.
func (a *asm) Temp() reg { return pick[reg](a, "AX", "x17") }

// Reg reserves a general register until the end of the function or Scope.
func (a *asm) Reg() reg {
	a.regs++
	if !a.neon {
		return x86Regs[a.regs-1]
	}
	if a.regs > 17 {
		panic("out of general registers")
	}
	return reg(fmt.Sprint("x", a.regs-1))
}

// Scope frees the registers that body reserves.
func (a *asm) Scope(body func()) {
	regs, vecs := a.regs, a.vecs
	body()
	a.regs, a.vecs = regs, vecs
}

func pick[T any](a *asm, x86, arm T) T {
	if a.neon {
		return arm
	}
	return x86
}

// X86 emits an instruction in Go's syntax, whose destination comes last.
func (a *asm) X86(format string, args ...any) { a.emit("\t"+format, args...) }

// ARM emits an instruction in ARM's own syntax. It can't name labels or arguments.
func (a *asm) ARM(format string, args ...any) {
	a.lines = append(a.lines, line{text: fmt.Sprintf(format, args...), arm: true})
}

func (a *asm) emit(format string, args ...any) {
	a.lines = append(a.lines, line{text: fmt.Sprintf(format, args...)})
}

// Func emits a kernel declared like "dot(x, y []float32) (sum float32)". Package
// kernel supplies the twin dotGo, and calls dot, which runs it or dotAsm.
func (a *asm) Func(declaration string, body func()) {
	name, _, _ := strings.Cut(declaration, "(")
	s := signature{name: name, rest: declaration[len(name):]}
	expr, err := parser.ParseExpr("func" + s.rest)
	if err != nil {
		panic(err)
	}
	function := expr.(*ast.FuncType)
	a.offsets, a.regs, a.vecs, a.labels = map[string]int{}, 0, 0, 0
	var size int
	s.params, size = a.layOut(function.Params, 0)
	if s.returns = function.Results != nil; s.returns {
		_, size = a.layOut(function.Results, (size+7)&^7)
	}
	a.functions = append(a.functions, s)
	a.emit("\n// func %sAsm%s\nTEXT ·%[1]sAsm(SB), NOSPLIT, $0-%[3]d", name, s.rest, size)
	body()
	if !a.neon {
		a.X86("VZEROUPPER")
	}
	a.emit("\tRET")
}

// layOut records where each argument lies in the frame.
func (a *asm) layOut(fields *ast.FieldList, offset int) (names []string, end int) {
	for _, field := range fields.List {
		kind, size := types.ExprString(field.Type), 8
		switch kind {
		case "float32", "int32", "uint32":
			size = 4
		case "bool", "uint8", "int8", "int16", "uint16":
			panic("pass " + kind + " as an int")
		}
		for _, name := range field.Names {
			names = append(names, name.Name)
			offset = (offset + size - 1) &^ (size - 1)
			if strings.HasPrefix(kind, "[]") {
				a.offsets[name.Name+"_base"], a.offsets[name.Name+"_len"] = offset, offset+8
				offset += 24
			} else {
				a.offsets[name.Name] = offset
				offset += size
			}
		}
	}
	return names, offset
}

// Param is the operand of an argument or named result. A slice x has x_base and x_len.
func (a *asm) Param(name string) string {
	offset, ok := a.offsets[name]
	if !ok {
		panic("no argument " + name)
	}
	return fmt.Sprintf("%s+%d(FP)", name, offset)
}

// Field is the operand of a field of the struct at r, named as in go_asm.h: type_field.
func (a *asm) Field(r reg, name string) string { return name + "(" + r.goName() + ")" }

// Arg loads a pointer or int argument into a new register.
func (a *asm) Arg(name string) reg { return a.Fetch(a.Param(name)) }

// Fetch loads the 64 bits at a Param or Field into a new register.
func (a *asm) Fetch(operand string) reg {
	r := a.Reg()
	a.Set(r, operand)
	return r
}

// FetchBytes is Fetch for a count of float32 values, which it turns into bytes.
func (a *asm) FetchBytes(operand string) reg {
	r := a.Fetch(operand)
	a.emit("\t%s $2, %s", pick(a, "SHLQ", "LSL"), r.goName())
	return r
}

// Set loads 64 bits from a Param, a Field or a constant such as "$4".
func (a *asm) Set(r reg, operand string) {
	a.emit("\t%s %s, %s", pick(a, "MOVQ", "MOVD"), operand, r.goName())
}

// Copy copies r into a new register.
func (a *asm) Copy(r reg) reg { return a.Fetch(r.goName()) }

// Advance adds a constant to r.
func (a *asm) Advance(r reg, n int) {
	switch {
	case !a.neon:
		a.X86("ADDQ $%d, %s", n, r)
	case n < 0:
		a.ARM("sub %s, %[1]s, #%d", r, -n)
	default:
		a.ARM("add %s, %[1]s, #%d", r, n)
	}
}

// AdvanceBy adds another register to r.
func (a *asm) AdvanceBy(r, by reg) {
	if a.neon {
		a.ARM("add %s, %[1]s, %s", r, by)
	} else {
		a.X86("ADDQ %s, %s", by, r)
	}
}

// Prefetch asks for the cache line at r+offset, which need not be mapped.
func (a *asm) Prefetch(r reg, offset int) {
	if a.neon {
		a.ARM("prfm pldl1keep, [%s, #%d]", r, offset)
	} else {
		a.X86("PREFETCHT0 %d(%s)", offset, r)
	}
}

// NewLabel returns a label that is unique in the function.
func (a *asm) NewLabel(name string) string {
	a.labels++
	return fmt.Sprint(name, a.labels)
}

// Label places a label.
func (a *asm) Label(label string) { a.emit("%s:", label) }

// Jump jumps to label.
func (a *asm) Jump(label string) { a.emit("\tJMP %s", label) }

// JumpIf compares r with n as signed numbers; condition is EQ, NE, LT, LE, GT or GE.
func (a *asm) JumpIf(r reg, condition string, n int, label string) {
	if a.neon {
		a.ARM("cmp %s, #%d", r, n)
	} else {
		a.X86("CMPQ %s, $%d", r, n)
	}
	a.branch(condition, label)
}

// CountDown subtracts n from r, and jumps if the result meets condition against zero.
func (a *asm) CountDown(r reg, n int, condition, label string) {
	if a.neon {
		a.ARM("subs %s, %[1]s, #%d", r, n)
	} else {
		a.X86("SUBQ $%d, %s", n, r)
	}
	a.branch(condition, label)
}

func (a *asm) branch(condition, label string) {
	a.emit("\t%s%s %s", pick(a, "J", "B"), condition, label)
}

// While repeats body as long as count is at least step, subtracting step each time.
func (a *asm) While(count reg, step int, body func()) {
	loop, done := a.NewLabel("loop"), a.NewLabel("done")
	a.CountDown(count, step, "LT", done)
	a.Label(loop)
	a.Scope(body)
	a.CountDown(count, step, "GE", loop)
	a.Label(done)
	a.Advance(count, step)
}

// Switch runs the case whose index r holds, or the last one for a larger value.
func (a *asm) Switch(r reg, cases ...func()) {
	done := a.NewLabel("done")
	for i, body := range cases[:len(cases)-1] {
		if body == nil {
			continue
		}
		next := a.NewLabel("next")
		a.JumpIf(r, "NE", i, next)
		a.Scope(body)
		a.Jump(done)
		a.Label(next)
	}
	a.Scope(cases[len(cases)-1])
	a.Label(done)
}

// Hot marks what body emits as an inner loop for -estimate.
func (a *asm) Hot(name string, multiplyAdds int, body func()) {
	from := len(a.lines)
	body()
	if name != "" {
		a.hotLoops = append(a.hotLoops, hotLoop{name, from, len(a.lines), multiplyAdds})
	}
}

package main

func init() { families = append(families, family{name: "fixed", emit: emitSplitFixed}) }

func emitSplitFixed(a *asm) {
	a.Func("splitFixed(coarse []int8, fine []int16, src []float32, gain float32)", func() {
		coarse, fine, src, n := a.Arg("coarse_base"), a.Arg("fine_base"), a.Arg("src_base"), a.Arg("src_len")
		gain, low := a.Splat(a.Param("gain")), a.Vec()
		a.EachVector(n, 1, []reg{src}, func(_, _ int) {
			v := a.Loaded(src, 0)
			a.Mul(v, v, gain)
			a.Unary("VCVTTPS2DQ", "fcvtzs", v, v)
			if a.neon {
				a.ARM("xtn %s.4h, %s.4s", low, v)
				a.ARM("str %s, [%s]", low.Named("d"), fine)
				a.ARM("rshrn %s.4h, %[1]s.4s, #16", v)
				a.ARM("xtn %s.8b, %[1]s.8h", v)
				a.ARM("str %s, [%s]", v.Named("s"), coarse)
			} else {
				a.X86("VPSLLD $16, %s, %s", v, low)
				a.X86("VPSRAD $16, %s, %[1]s", low)
				a.X86("VPSUBD %s, %s, %[2]s", low, v)
				a.X86("VPSRAD $16, %s, %[1]s", v)
				a.X86("VPACKSSDW %s, %s, %[2]s", v, low)
				a.X86("VPERMQ $0xd8, %s, %[1]s", low)
				a.X86("VMOVDQU %s, (%s)", low.Named("X"), fine)
				a.X86("VEXTRACTI128 $1, %s, %s", low, v.Named("X"))
				a.X86("VPACKSSWB %s, %[1]s, %[1]s", v.Named("X"))
				a.X86("VMOVQ %s, (%s)", v.Named("X"), coarse)
			}
			a.Advance(coarse, a.Lanes())
			a.Advance(fine, 2*a.Lanes())
		})
	})
}

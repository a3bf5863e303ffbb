package emit

import (
	"strings"

	"github.com/hilo/hilo/asm/isa"
)

const activeTargets = `// Assembly can't name a symbol whose import path has a hyphen, so it reads the targets through this.
var activeTargets = &tier.Active

`

func signature(k isa.Kernel) string {
	list := func(params []isa.Param) string {
		var fields []string
		for i, p := range params {
			if i+1 < len(params) && params[i+1].GoType() == p.GoType() {
				fields = append(fields, p.Name)
			} else {
				fields = append(fields, p.Name+" "+p.GoType())
			}
		}
		return "(" + strings.Join(fields, ", ") + ")"
	}
	return list(k.Params) + list(k.Results)
}

func declarations(kernels []isa.Kernel, switches bool) string {
	var out strings.Builder
	if switches {
		out.WriteString(activeTargets)
	}
	for _, k := range kernels {
		out.WriteString("//go:noescape\nfunc " + k.Name + signature(k) + "\n\n")
	}
	return out.String()
}

func placeholders(kernels []isa.Kernel) string {
	var out strings.Builder
	out.WriteString("// This build has only the scalar tier, so the calls to these are compiled away.\nconst unreachable = \"hilo: no assembly in this build\"\n\n")
	for _, k := range kernels {
		out.WriteString("func " + k.Name + signature(k) + " { panic(unreachable) }\n")
	}
	return out.String()
}

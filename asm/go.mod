module github.com/hilo/hilo/asm

go 1.26.0

require (
	github.com/mmcloughlin/avo v0.6.0
	github.com/hilo/hilo v0.0.0
)

require (
	github.com/x448/float16 v0.8.4 // indirect
	golang.org/x/sys v0.51.0 // indirect
)

replace github.com/hilo/hilo => ../

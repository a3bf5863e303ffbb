module github.com/hilo/hilo/hiloblas

go 1.26.0

require (
	github.com/hilo/hilo v0.0.0-00010101000000-000000000000 // any: a program names the version
	gonum.org/v1/gonum v0.17.0
)

require (
	github.com/x448/float16 v0.8.4 // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace github.com/hilo/hilo => ../

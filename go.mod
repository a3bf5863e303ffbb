module github.com/hilo/hilo

go 1.26.0

require (
	github.com/dlclark/regexp2/v2 v2.18.0
	github.com/rivo/uniseg v0.4.7
	github.com/schollz/progressbar/v3 v3.19.1
	github.com/x448/float16 v0.8.4
	golang.org/x/image v0.49.0
	golang.org/x/sys v0.51.0
	golang.org/x/term v0.49.0
	golang.org/x/text v0.45.0
	gonum.org/v1/gonum v0.18.0
	google.golang.org/protobuf v1.36.12
)

require github.com/mitchellh/colorstring v0.0.0-20190213212951-d06e56a500db // indirect

package hiloblas_test

import (
	"testing"

	"github.com/hilo/hilo/hiloblas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/testblas"
	"gonum.org/v1/gonum/lapack/testlapack"
)

// run gives one of gonum's tests the implementation, as the interface that it asks for.
func run[I any](t *testing.T, name string, test func(*testing.T, I), implementation any) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, implementation.(I))
	})
}

func TestGonumsBLASSuite(t *testing.T) {
	h := hiloblas.Implementation{}
	run(t, "Dasum", testblas.DasumTest, h)
	run(t, "Daxpy", testblas.DaxpyTest, h)
	run(t, "Ddot", testblas.DdotTest, h)
	run(t, "Dnrm2", testblas.Dnrm2Test, h)
	run(t, "Idamax", testblas.IdamaxTest, h)
	run(t, "Dswap", testblas.DswapTest, h)
	run(t, "Dcopy", testblas.DcopyTest, h)
	run(t, "Drotmg", testblas.DrotmgTest, h)
	run(t, "Drot", testblas.DrotTest, h)
	run(t, "Drotm", testblas.DrotmTest, h)
	run(t, "Dscal", testblas.DscalTest, h)
	run(t, "Dgemv", testblas.DgemvTest, h)
	run(t, "Dger", testblas.DgerTest, h)
	run(t, "Dtxmv", testblas.DtxmvTest, h)
	run(t, "Dgbmv", testblas.DgbmvTest, h)
	run(t, "Dtbsv", testblas.DtbsvTest, h)
	run(t, "Dsbmv", testblas.DsbmvTest, h)
	run(t, "Dtbmv", testblas.DtbmvTest, h)
	run(t, "Dtrsv", testblas.DtrsvTest, h)
	run(t, "Dtrmv", testblas.DtrmvTest, h)
	run(t, "Dsymv", testblas.DsymvTest, h)
	run(t, "Dsyr", testblas.DsyrTest, h)
	run(t, "Dsyr2", testblas.Dsyr2Test, h)
	run(t, "Dspr2", testblas.Dspr2Test, h)
	run(t, "Dspr", testblas.DsprTest, h)
	run(t, "Dspmv", testblas.DspmvTest, h)
	run(t, "Dtpsv", testblas.DtpsvTest, h)
	run(t, "Dtpmv", testblas.DtpmvTest, h)
	run(t, "Dsymm", testblas.DsymmTest, h)
	run(t, "Dtrsm", testblas.DtrsmTest, h)
	run(t, "Dsyrk", testblas.DsyrkTest, h)
	run(t, "Dsyr2k", testblas.Dsyr2kTest, h)
	run(t, "Dtrmm", testblas.DtrmmTest, h)
	run(t, "Dgemm", testblas.TestDgemm, h)
	t.Run("Drotg", func(t *testing.T) { testblas.DrotgTest(t, h, false) })
}

func TestGonumsLAPACKSuite(t *testing.T) {
	old := blas64.Implementation()
	t.Cleanup(func() { blas64.Use(old) })
	blas64.Use(hiloblas.Implementation{Pool: newPool(t)})
	l := hiloblas.LAPACK{Pool: newPool(t)}
	run(t, "Dgetf2", testlapack.Dgetf2Test, l)
	run(t, "Dgetrf", testlapack.DgetrfTest, l)
	run(t, "Dgetrs", testlapack.DgetrsTest, l)
	run(t, "Dgetri", testlapack.DgetriTest, l)
	run(t, "Dgecon", testlapack.DgeconTest, l)
	run(t, "Dgesv", testlapack.DgesvTest, l)
	run(t, "Dpotf2", testlapack.Dpotf2Test, l)
	run(t, "Dpotrf", testlapack.DpotrfTest, l)
	run(t, "Dpotrs", testlapack.DpotrsTest, l)
	run(t, "Dpotri", testlapack.DpotriTest, l)
	run(t, "Dpocon", testlapack.DpoconTest, l)
	run(t, "Dtrtri", testlapack.DtrtriTest, l)
	run(t, "Dgeqr2", testlapack.Dgeqr2Test, l)
	run(t, "Dgeqrf", testlapack.DgeqrfTest, l)
	run(t, "Dlarf", testlapack.DlarfTest, l)
	run(t, "Dlarfb", testlapack.DlarfbTest, l)
	run(t, "Dlarft", testlapack.DlarftTest, l)
	run(t, "Dorgqr", testlapack.DorgqrTest, l)
	run(t, "Dormqr", testlapack.DormqrTest, l)
	run(t, "Dgelqf", testlapack.DgelqfTest, l)
	run(t, "Dorglq", testlapack.DorglqTest, l)
	run(t, "Dormlq", testlapack.DormlqTest, l)
	run(t, "Dgeqp3", testlapack.Dgeqp3Test, l)
	run(t, "Dgeev", testlapack.DgeevTest, l)
	run(t, "Dgels", testlapack.DgelsTest, l)
	run(t, "Dlange", testlapack.DlangeTest, l)
	run(t, "Dlansy", testlapack.DlansyTest, l)
	run(t, "Dlantr", testlapack.DlantrTest, l)
	run(t, "Dtrcon", testlapack.DtrconTest, l)
	run(t, "Dsyev", testlapack.DsyevTest, l)
	run(t, "Dgebrd", testlapack.DgebrdTest, l)
	run(t, "Dbdsqr", testlapack.DbdsqrTest, l)
	run(t, "Dgesvd", func(t *testing.T, l testlapack.Dgesvder) { testlapack.DgesvdTest(t, l, 1e-13) }, l)
}

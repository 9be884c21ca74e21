// Big numbers: hand-written assembly loops under C that uses alloca freely.
// packages: libgmp-dev
// flags: -lgmp
#include <gmp.h>
#include <stdio.h>

int main(void) {
  mpz_t a, b, c, d;
  mpz_inits(a, b, c, d, NULL);
  mpz_fac_ui(a, 700);
  mpz_fib_ui(b, 4000);
  mpz_mul(c, a, b);
  mpz_sqrtrem(c, d, c);
  mpz_tdiv_qr(c, d, a, b);
  mpz_gcdext(c, d, NULL, a, b);
  mpz_set_str(c, "170141183460469231731687303715884105727", 10);
  mpz_powm_ui(d, b, 65537, c);
  mpz_root(a, a, 7);
  mpf_t root;
  mpf_init2(root, 400);
  mpf_sqrt_ui(root, 2);
  gmp_printf("%Zd %Zx %.80Ff %d\n", a, d, root, mpz_jacobi(b, c));
  mpz_clears(a, b, c, d, NULL);
  return 0;
}

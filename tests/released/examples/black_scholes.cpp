// Prices a million European options of each kind, in one pass.
#include <cmath>
#include <cstdio>
#include <sennit/sennit.hpp>

namespace sn = sennit;

// A function of expressions fuses with whatever calls it.
sn::Expr normal_cdf(const sn::Expr& x) { return 0.5 + 0.5 * sn::erf(x * std::sqrt(0.5)); }

int main() {
  constexpr double rate = 0.05;
  constexpr double volatility = 0.2;
  const sn::Array spot = sn::linspace(50, 150, 1'000'001, sn::DType::float32);
  const sn::Array years = sn::ones(spot.shape(), sn::DType::float32);
  constexpr double strike = 100;

  const sn::Expr spread = volatility * sn::sqrt(years);
  const sn::Expr d = (sn::log(spot / strike) + rate * years) / spread + spread / 2;
  const sn::Expr discounted = strike * sn::exp(-rate * years);
  const sn::Expr call = spot * normal_cdf(d) - discounted * normal_cdf(d - spread);
  const std::vector<sn::Array> prices = sn::evaluate({call, call - spot + discounted});

  const auto at_the_money = prices[0][500'000].item<double>();
  std::printf("at the money, a call costs %.4f and a put %.4f\n", at_the_money,
              prices[1][500'000].item<double>());
  return std::abs(at_the_money - 10.4506) < 1e-3 ? 0 : 1;
}

// The normal distribution, by formula 26.2.17 of Abramowitz and Stegun.
static float normal(float d) {
  float t = 1.0f / (1.0f + 0.2316419f * fabs(d));
  float series = t * (0.31938153f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
  float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  return d > 0.0f ? 1.0f - tail : tail;
}

kernel void black_scholes(global float* calls, global float* puts, global const float* prices,
                          global const float* strikes, global const float* years, float rate, float volatility, int n) {
  int i = get_global_id(0);
  if (i < n) {
    float price = prices[i];
    float strike = strikes[i];
    float time = years[i];
    float spread = volatility * sqrt(time);
    float d1 = (log(price / strike) + (rate + 0.5f * volatility * volatility) * time) / spread;
    float n1 = normal(d1);
    float n2 = normal(d1 - spread);
    float discounted = strike * exp(-rate * time);
    calls[i] = price * n1 - discounted * n2;
    puts[i] = discounted * (1.0f - n2) - price * (1.0f - n1);
  }
}

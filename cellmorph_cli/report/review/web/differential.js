// The arithmetic of differential.py, on the scheme that it made. A test holds the two together.

function differential(counts, scheme) {
  const total = (numbers) => numbers.reduce((sum, number) => sum + (counts.get(number) ?? 0), 0);
  const white = total(scheme.lines.filter((l) => l.white && !l.members.length).map((l) => l.number));
  const nameable = (number) => !scheme.nameable || number === 0 || scheme.nameable.includes(number);
  const figures = [];
  for (const line of scheme.lines) {
    const numbers = [line.number, ...line.members];
    const count = total(numbers);
    if (line.optional && !count) continue;
    const assessed = count > 0 || numbers.some(nameable);
    figures.push({
      line,
      cells: assessed ? count : null,
      per100: assessed && white ? (100 * count) / white : null,
      limits: assessed && white && line.white ? binomialLimits(count, white) : null,
    });
  }
  const broken = scheme.rules.filter((rule) => 100 * total(rule.classes) > rule.limit * white);
  const review = broken.map((rule) => worded(rule, total, white));
  if (white < scheme.least_cells) review.push(scheme.too_few.replace("#", white));
  const marked = broken.flatMap((rule) => rule.classes);
  return { white, figures, marked, review: [...review, ...scheme.caveats] };
}

function worded(rule, total, white) {
  const [cells, equivalents] = [rule.classes, rule.equivalents].map(total);
  let words = rule.reason.replace("#", cells);
  if (equivalents) words += rule.including.replace("#", equivalents);
  if (white) words += rule.excess.replace("#", tenths(Math.max((100 * cells) / white, rule.limit + 0.05)));
  return words;
}

function binomialLimits(k, n) {
  const upper = (successes) => {
    let [low, high] = [0, 1];
    for (let step = 0; step < 40; step++) {
      const middle = (low + high) / 2;
      if (atMost(successes, n, middle) > 0.025) low = middle;
      else high = middle;
    }
    return high;
  };
  return [k ? 100 * (1 - upper(n - k)) : 0, k < n ? 100 * upper(k) : 100];
}

// P(X ≤ k) for X ~ Binomial(n, p). Terms are kept as logarithms, since (1 − p)ⁿ may underflow.
function atMost(k, n, p) {
  let [term, sum] = [n * Math.log1p(-p), 0];
  for (let i = 0; i <= k; i++) {
    sum += Math.exp(term);
    term += Math.log(((n - i) / (i + 1)) * (p / (1 - p)));
  }
  return sum;
}

const tenths = (value) => (Math.floor(10 * value + 0.5) / 10).toFixed(1);

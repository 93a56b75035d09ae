// Dawid-Skene with the true class summed out, and the same priors as bayescrowd's.
data {
  int<lower=1> N;
  int<lower=1> I;
  int<lower=1> M;
  int<lower=2> K;
  array[N] int<lower=1, upper=I> item;
  array[N] int<lower=1, upper=M> worker;
  array[N] int<lower=1, upper=K> label;
  vector<lower=0>[K] alpha;
  array[K] vector<lower=0>[K] beta;
}
parameters {
  simplex[K] class_prior;
  array[M, K] simplex[K] confusion;
}
model {
  // Each logarithm is taken once, and a label costs K scalar additions.
  array[M, K] vector[K] log_confusion = log(confusion);
  array[I] vector[K] joint = rep_array(log(class_prior), I);
  class_prior ~ dirichlet(alpha);
  for (k in 1:K) {
    confusion[:, k] ~ dirichlet(beta[k]);
  }
  for (n in 1:N) {
    for (k in 1:K) {
      joint[item[n], k] += log_confusion[worker[n], k, label[n]];
    }
  }
  for (i in 1:I) {
    target += log_sum_exp(joint[i]);
  }
}

# The tables and figures of INCPVAE (arXiv 2007.08128) and BPVAE (arXiv 2010.01819), at a size for one processor core.
half: report
steps: 800
report: false
tasks:
  fashion:
    methods:
      - incp
      - incp_gaussian
      - incp, by KL ratio
      - incp_gaussian, by ELBO ratio
      - vae
      - vae, fixed spread
      - vae, by ELBO ratio
      - iwae
      - vae, combined
      - odin
      - mahalanobis
      - classifier_ensemble
      - waic
      - likelihood_ratio
      - likelihood_ratio_decay
      - pixelcnn
      - input_complexity
      - glow
      - glow, by complexity
      - vae_bernoulli
      - vae_gaussian
      - reconstruction_probability
      - vae_categorical
      - vae_categorical, by complexity
      - autoencoder
      - autoencoder, 2 latents
      - pca_latent
      - one_class_svm_latent
      - isolation_forest_latent
      - knn_latent
      - gaussian_latent
      - pca
      - pca, 2 components
      - one_class_svm
      - isolation_forest
      - knn
      - gaussian
      - brightness
      - foreground_area
      - variance
      - bigeminal, derived set
      - bigeminal, by ELBO
      - bigeminal
      - pixelcnn_bigeminal
      - pixelcnn_bigeminal, by odds
      - glow_bigeminal
      - glow_bigeminal, by odds
  cifar10:
    methods:
      - vae, fixed spread
      - bigeminal, by ELBO
      - bigeminal
      - bigeminal on MNIST
      - bigeminal on two sets, by ELBO
      - bigeminal on two sets
      - knn_pretrained
methods:
  incp:
  incp_gaussian: {published: {mnist: {auroc: 1.000, auprc: 1.000}}}
  incp_gaussian, by ELBO ratio: {method: incp_gaussian, score: elbo_ratio}
  incp, by KL ratio: {method: incp, score: incp_kl_ratio}
  vae: {published: {mnist: {auroc: 0.035, auprc: 0.313}}}
  vae, fixed spread: &fixed_spread {method: vae, set: {network_def#noise_std: 0.1}}
  vae, by ELBO ratio: {<<: *fixed_spread, score: elbo_ratio}
  iwae:
  vae, combined: {<<: *fixed_spread, score: combined}
  odin: {published: {mnist: {auroc: 0.752, auprc: 0.763}}}
  mahalanobis: {published: {mnist: {auroc: 0.942, auprc: 0.928}}}
  classifier_ensemble: {published: {mnist: {auroc: 0.857, auprc: 0.849}}}
  waic: {published: {mnist: {auroc: 0.221, auprc: 0.401}}}
  likelihood_ratio: {published: {mnist: {auroc: 0.973, auprc: 0.951}}}
  likelihood_ratio_decay: {published: {mnist: {auroc: 0.994, auprc: 0.993}}}
  pixelcnn:
  input_complexity:
  glow:
  glow, by complexity: {method: glow, score: input_complexity}
  vae_bernoulli:
  vae_gaussian:
  reconstruction_probability:
  vae_categorical: {set: {batch_size: 24}}
  vae_categorical, by complexity:
    method: vae_categorical
    score: input_complexity
    set: {batch_size: 24, statistics#draws: 1}
  autoencoder:
  autoencoder, 2 latents: {method: autoencoder, set: {network_def#vector_size: 2}}
  pca_latent:
  one_class_svm_latent:
  isolation_forest_latent:
  knn_latent:
  gaussian_latent:
  pca:
  pca, 2 components: {method: pca, set: {score#components: 2}}
  one_class_svm:
  isolation_forest:
  knn:
  gaussian:
  brightness:
  foreground_area:
  variance:
  bigeminal, derived set: {method: bigeminal}
  bigeminal, by ELBO:
    method: bigeminal
    score: elbo
    simple: [simple]
    published: {mnist: {auroc: 1.000, auprc: 1.000}}
  bigeminal: {simple: [simple]}
  pixelcnn_bigeminal: {simple: [simple]}
  pixelcnn_bigeminal, by odds:
    method: pixelcnn_bigeminal
    simple: [simple]
    set: {score#name: prior_odds, score#negate: false}
  glow_bigeminal: {simple: [simple]}
  glow_bigeminal, by odds: {method: glow_bigeminal, simple: [simple], set: {score#name: prior_odds, score#negate: false}}
  bigeminal on MNIST: {method: bigeminal, simple: [../mnist/train]}
  bigeminal on two sets, by ELBO: {method: bigeminal, score: elbo, simple: [simple, ../mnist/train]}
  bigeminal on two sets: {method: bigeminal, simple: [simple, ../mnist/train]}
  knn_pretrained: {cases: 1000, kinds: [cifar100]}
studies:
  noise_protocol: {study: noise_protocol, task: fashion, methods: [incp_gaussian, incp, "incp, by KL ratio"]}
  elbo_ratio: {study: noise_levels, task: fashion, methods: ["vae, by ELBO ratio", "incp_gaussian, by ELBO ratio"]}
  likelihood_fashion: {study: likelihood, task: fashion, methods: [vae_bernoulli, pixelcnn, glow, glow_bigeminal]}
  likelihood_cifar10:
    study: likelihood
    task: cifar10
    methods: ["vae, fixed spread", bigeminal, bigeminal on two sets]
    others: {mnist: ../mnist, fashion: ../fashion}
  reconstruction_cifar10: {study: reconstruction, task: cifar10, methods: [bigeminal on MNIST, "vae, fixed spread"], others: {mnist: ../mnist}}
  pca_reconstruction:
    study: reconstruction
    task: fashion
    methods: [pca, autoencoder, "pca, 2 components", "autoencoder, 2 latents"]
  pca_latents: {study: latents, task: fashion, methods: ["pca, 2 components", "autoencoder, 2 latents"]}

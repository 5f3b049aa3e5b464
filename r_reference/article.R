# The tutorial that pylm grew out of: weight (kg) on height (cm), found in three ways.

Y <- c(73, 65, 85, 90, 55, 62, 73, 80, 83, 67, 73, 58)
X <- c(175, 170, 182, 190, 165, 171, 180, 185, 182, 173, 188, 162)
regvariable <- data.frame(X, Y)

# 1. With lm.
model <- lm(Y~X, data = regvariable)
print(model)
print(summary(model))

# 2. From the sums of X, Y, XY and X squared.
n <- nrow(regvariable)
sums <- c(X = sum(X), Y = sum(Y), XY = sum(X * Y), X2 = sum(X^2))
slope <- (n * sums[["XY"]] - sums[["X"]] * sums[["Y"]]) / (n * sums[["X2"]] - sums[["X"]]^2)
intercept <- (sums[["Y"]] - slope * sums[["X"]]) / n
rss <- function(intercept, slope) sum((Y - intercept - slope * X)^2)
print(c(intercept = intercept, slope = slope, RSS = rss(intercept, slope)))

# 3. As the best of 400 random lines.
set.seed(1)
trials <- data.frame(intercept = runif(400, -250, 100), slope = runif(400, -1.5, 1.5))
trials$RSS <- mapply(rss, trials$intercept, trials$slope)
best <- which.min(trials$RSS)
print(trials[best, ], digits = 12)
